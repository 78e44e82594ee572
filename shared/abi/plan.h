/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the host puts things in the initramfs, and where init looks for them. */
#ifndef SHARED_ABI_PLAN_H
#define SHARED_ABI_PLAN_H

#define GUEST_HOME    "/.pvflush"
#define GUEST_INIT    GUEST_HOME "/init"
#define GUEST_BUSYBOX GUEST_HOME "/busybox"
#define GUEST_DRIVER  "/pvflush.ko"

/*
 * The plan is a directory with a file for each list below. A list is a series of strings, each
 * ended by NUL, so no text needs quoting.
 */
#define GUEST_PLAN GUEST_HOME "/plan/"

#define PLAN_CHANNEL "channel" /* the device */
/* Three strings a module: its path, its parameters, and "yes" if it was asked for by name. */
#define PLAN_CHANNEL_MODULES "channel-modules"
#define PLAN_MODULES	     "modules" /* the same, loaded once errors can be reported */
#define PLAN_MODPROBE	     "modprobe" /* not empty if the host sends other modules on demand */
#define PLAN_SHARES	     "shares" /* the mount point of each, in the order of their tags */
#define PLAN_DIRECTORY	     "directory"
#define PLAN_ENVIRONMENT     "environment"
#define PLAN_TERMINAL	     "terminal" /* not empty if the command gets a pseudo-terminal */
#define PLAN_START_CPUS	     "start-cpus" /* not empty if init starts the CPUs that are off line */
/* Last in the archive: if this list arrived, all of the archive did. */
#define PLAN_COMMAND "command"

#endif
