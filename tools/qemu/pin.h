/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_QEMU_PIN_H
#define TOOLS_QEMU_PIN_H

#include "shared/lib/cpulist.h"

/*
 * Gives the CPUs of @hosts in turn to the vCPUs of a QEMU that waits under -S, and lets it run.
 * @monitor is a socket to its QMP monitor, and is closed. Returns an exit status.
 */
int pin_and_continue(int monitor, const struct cpulist *hosts);

#endif
