/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ports through which a guest powers off, reboots, or reports a panic. Each sets vm->ending: a
 * reboot ends the run too.
 */
#ifndef PVFLUSH_VMM_DEVICES_POWER_H
#define PVFLUSH_VMM_DEVICES_POWER_H

struct vm;

void power_attach(struct vm *vm);

#endif
