// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/namespace.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/strings.h"

pid_t namespace_fork(void)
{
	return (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, NULL,
			      NULL, NULL, 0);
}

/* Frees @text. */
static int write_setting(pid_t child, const char *name, char *text)
{
	char *path = format_text("/proc/%d/%s", child, name);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int status = STATUS_OK;

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		status = fail_errno("cannot write %s", path);
	close(fd);
	free(path);
	free(text);
	return status;
}

/* A map in which each id of @own_map appears @shift higher. */
static char *map_every_id(const char *own_map, unsigned long shift)
{
	char *ranges = checked(read_file(own_map, NULL));
	char *map = NULL;
	size_t size = 0;
	FILE *stream = checked(open_memstream(&map, &size));

	for (char *next = ranges; *next; next += strspn(next, "\n")) {
		unsigned long first = strtoul(next, &next, 10);
		unsigned long count;

		strtoul(next, &next, 10);
		count = strtoul(next, &next, 10);
		/* The highest number is no id. */
		if (first + shift + count > (uid_t)-1)
			count -= shift;
		fprintf(stream, "%lu %lu %lu\n", first + shift, first, count);
	}
	fclose(stream);
	free(ranges);
	return map;
}

int namespace_map_ids(pid_t child)
{
	uid_t user = geteuid();
	gid_t group = getegid();
	int status = write_setting(child, "setgroups", format_text("deny"));

	/* Root's right to open a file extends only to owners that the namespace knows. */
	if (!status)
		status = write_setting(child, "uid_map",
				       user ? format_text("%u %u 1", user, user) :
					      map_every_id("/proc/self/uid_map", 1));
	if (!status)
		status = write_setting(child, "gid_map",
				       user ? format_text("%u %u 1", group, group) :
					      map_every_id("/proc/self/gid_map", 0));
	return status;
}

/*
 * Lets root's QEMU open other users' files, as it can without libvirt. An ordinary user gains
 * nothing by it, being the only owner that the namespace knows.
 */
static int keep_file_access(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	sets[0].effective = sets[0].permitted = sets[0].inheritable = CAP_TO_MASK(CAP_DAC_OVERRIDE);

	/* Without this bit, access() would leave the capability out of account. */
	return prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) ||
	       syscall(SYS_capset, &header, sets) ||
	       prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0);
}

int namespace_furnish(void)
{
	/* libvirt looks QEMU up there, by the number that it has in this namespace. */
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return fail_errno(
			"cannot mount a /proc for libvirt's embedded driver (--connect URI needs none)");
	return keep_file_access() ? fail_errno("cannot set capabilities") : STATUS_OK;
}
