/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells a loaded kernel where things are: in boot_params for a bzImage, or in PVH's start info. */
#ifndef PVFLUSH_VMM_BOOT_HANDOVER_H
#define PVFLUSH_VMM_BOOT_HANDOVER_H

#include "vmm/boot/boot.h"

struct boot_entry handover_write(const struct boot *boot, const struct memory *memory);

#endif
