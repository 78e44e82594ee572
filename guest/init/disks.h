/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_INIT_DISKS_H
#define GUEST_INIT_DISKS_H

/* Writes everything back, and leaves the disks' file systems clean. All processes have been killed. */
void disks_finish(void);

#endif
