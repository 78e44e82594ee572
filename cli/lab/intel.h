/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The Intel lab: Bochs emulates a CPU with VMX, on which kvm_intel runs. Bochs has no virtio, so
 * files go in as copies in the initramfs, and come out through printer ports.
 */
#ifndef CLI_LAB_INTEL_H
#define CLI_LAB_INTEL_H

#include "cli/lab/model.h"

extern const struct lab_model intel_lab;

#endif
