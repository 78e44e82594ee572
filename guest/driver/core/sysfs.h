/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * /sys/kernel/pvflush: the files version, kernel_status, refused and drain, a file for each
 * counter of stats.h, and a file in features/ for each feature of features.h.
 */
#ifndef PVFLUSH_SYSFS_H
#define PVFLUSH_SYSFS_H

#include <linux/sysfs.h>

/*
 * The directory also gets @more_files: a list of groups that ends with NULL, and whose attributes
 * are each in a struct kobj_attribute.
 */
int pvflush_sysfs_init(const struct attribute_group **more_files);

/* Waits for the reads and writes in progress. */
void pvflush_sysfs_exit(void);

#endif
