/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the host puts things in the initramfs, and where init looks for them. */
#ifndef SHARED_PROTOCOL_PLAN_H
#define SHARED_PROTOCOL_PLAN_H

#define GUEST_HOME	"/.pvflush"
#define GUEST_INIT	GUEST_HOME "/init"
#define GUEST_BUSYBOX	GUEST_HOME "/busybox"
#define GUEST_APPLETS	GUEST_HOME "/bin" /* BusyBox's commands, if /bin belongs to a --root */
#define GUEST_CONSOLE	"/dev/ttyS0"
#define GUEST_DRIVER	"/pvflush.ko"
#define LAB_HOST_MODULE "/pvflush_host.ko"
#define GUEST_PATH	"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The hard limit on a process's open files, in a guest and so in the lab. */
#define GUEST_FILE_LIMIT (1 << 20)

/*
 * The plan is a directory with a file for each list below. A list is a series of strings, each
 * ended by NUL, so no text needs quoting.
 */
#define GUEST_PLAN GUEST_HOME "/plan/"

/*
 * The channel's device, and optionally a second one from which to read. The device is GUEST_CONSOLE
 * if no pvflush is at the other end.
 */
#define PLAN_CHANNEL "channel"
/*
 * The modules that the channel needs. Each has three strings: its path, its parameters, and "yes"
 * if it was asked for by name.
 */
#define PLAN_CHANNEL_MODULES "channel-modules"
#define PLAN_MODULES	     "modules" /* the other modules, in the same form */
#define PLAN_MODPROBE	     "modprobe" /* not empty if the host sends other modules on demand */
#define PLAN_ROOT	     "root" /* the tag of the share that lies under the root's overlay, if any */
/* The shares, in the order of mounting. Each has its tag, its path, and "yes" if read-only. */
#define PLAN_SHARES "shares"
/* Pairs: a directory, and another name that it has on the host, through links. */
#define PLAN_ALIASES	 "aliases"
#define PLAN_FILE_LIMIT	 "file-limit" /* how many files a share's server may hold open */
#define PLAN_DIRECTORY	 "directory" /* the host's working directory, which init makes and enters */
#define PLAN_WORKDIR	 "workdir" /* --workdir, which may be relative to PLAN_DIRECTORY */
#define PLAN_ACCOUNTS	 "accounts" /* pairs: /etc/passwd or /etc/group, and a line for it */
#define PLAN_USER	 "user" /* empty for root */
#define PLAN_ENVIRONMENT "environment" /* of two variables with one name, the last counts */
#define PLAN_TERMINAL	 "terminal" /* not empty if the command gets a pseudo-terminal */
#define PLAN_START_CPUS	 "start-cpus" /* not empty if init starts the CPUs that are off line */
/* The command's words. This list comes last in the archive, so it shows that all arrived. */
#define PLAN_COMMAND "command"

#endif
