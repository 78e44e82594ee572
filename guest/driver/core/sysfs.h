/* SPDX-License-Identifier: GPL-2.0-only */
/* /sys/kernel/pvflush */
#ifndef PVFLUSH_SYSFS_H
#define PVFLUSH_SYSFS_H

int pvflush_sysfs_init(void);
void pvflush_sysfs_exit(void);

#endif
