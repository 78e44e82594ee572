/* SPDX-License-Identifier: GPL-2.0-only */
/* Leaves the file systems on the guest's disks clean before it powers off. */
#ifndef GUEST_INIT_DISKS_H
#define GUEST_INIT_DISKS_H

/* Unmounts each disk, or else makes it read-only. The caller must have killed all other processes. */
void disks_finish(void);

#endif
