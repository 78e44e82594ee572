/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notices whether the driver is loaded, unloaded or switched during a profile. Advice starts from
 * one state of the driver, and would be wrong for IPIs that were sent in another.
 */
#ifndef CLI_PROFILE_DRIVER_CHANGES_H
#define CLI_PROFILE_DRIVER_CHANGES_H

#include <jansson.h>
#include <sys/types.h>

#include "cli/profile/recorder.h"

struct driver_watch {
	json_t *kernel; /* from findings_of_kernel(), at the start; the caller releases it */
	ino_t inode; /* of the driver's directory in sysfs, which is new after each load; or 0 */
	int writes; /* an inotify descriptor for the driver's switches */
};

void driver_watch_start(struct driver_watch *watch);
/* Ends the watch. A change of the driver becomes the machine_change of @recording. */
void driver_watch_finish(struct driver_watch *watch, struct recording *recording);

#endif
