/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The launcher of Bochs, which emulates an Intel CPU, for the Intel lab or for a guest without KVM.
 * It needs a command, and a kernel that is an ELF file. The channel is a pair of serial ports.
 */
#ifndef CLI_LAB_BOCHS_H
#define CLI_LAB_BOCHS_H

#include "cli/vm/launch/launcher.h"

/* Bochs has two printer ports, and so can serve this many of a machine's outputs. */
#define BOCHS_OUTPUTS 2

extern const struct launcher launcher_bochs;

#endif
