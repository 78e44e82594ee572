/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The AMD lab: QEMU emulates a CPU with SVM, on which kvm_amd runs. The lab sees this machine's
 * files at their own paths, through 9p and virtiofs, but none of its devices.
 */
#ifndef CLI_LAB_AMD_H
#define CLI_LAB_AMD_H

#include "cli/lab/model.h"

extern const struct lab_model amd_lab;

#endif
