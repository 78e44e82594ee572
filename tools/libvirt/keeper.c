// SPDX-License-Identifier: GPL-2.0-only
/*
 * libvirt detaches QEMU from its caller, and we may be killed without warning. So there are three
 * processes, each the parent of the next:
 *
 *   caller   starts the servers of shared directories, passes SIGTERM on, and waits
 *   keeper   outlives a killed caller, ends the client, and removes the directory
 *   client   talks to libvirt
 *
 * For the embedded driver the keeper is process 1 of new PID, mount and user namespaces. If it is
 * killed too, the kernel ends all that libvirt has started. Nobody has user id 0 there, because to
 * libvirt that id means managing the host: it would need the account libvirt-qemu, change the
 * owners of the user's files, and register QEMU with systemd.
 */
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/process.h"
#include "shared/lib/scratch.h"
#include "shared/lib/userns.h"
#include "shared/lib/virtiofsd.h"
#include "tools/libvirt/port.h"
#include "tools/libvirt/spec.h"

/* TMPDIR will not do: a socket's path has 107 bytes at most, and in the lab /tmp is a remote mount. */
#define DIRECTORY_TEMPLATE "/dev/shm/pvflush-XXXXXX"

#define NAMESPACE_FAILURE \
	"cannot make the user namespace of libvirt's embedded driver (--connect URI needs none)"

/* Writes @text to the file @name in the /proc directory of @child, and frees @text. */
static int write_setting(pid_t child, const char *name, char *text, struct error *error)
{
	char *path = format_text("/proc/%d/%s", child, name);
	int result = write_text(path, text) ? userns_error(error, NAMESPACE_FAILURE) : 0;

	free(path);
	free(text);
	return result;
}

/* Returns an id map in which each id of @own_map appears @shift higher. */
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

static int map_ids(pid_t child, struct error *error)
{
	uid_t user = geteuid();
	gid_t group = getegid();
	char *map;

	if (write_setting(child, "setgroups", format_text("deny"), error))
		return -1;
	/* Root gets every id, because it may open only the files of owners that the namespace knows. */
	map = user ? format_text("%u %u 1", user, user) : map_every_id("/proc/self/uid_map", 1);
	if (write_setting(child, "uid_map", map, error))
		return -1;
	map = user ? format_text("%u %u 1", group, group) : map_every_id("/proc/self/gid_map", 0);
	return write_setting(child, "gid_map", map, error);
}

static int prepare_namespace(struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* libvirt looks QEMU up in /proc, by the process id that QEMU has in this namespace. */
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return userns_error(
			error,
			"cannot mount a /proc for libvirt's embedded driver (--connect URI needs none)");

	/*
	 * CAP_DAC_OVERRIDE lets root's QEMU open other users' files, as it can without libvirt. An
	 * ordinary user gains nothing by it, being the only owner that the namespace knows. Without
	 * the secure bit, access() would ignore the capability.
	 */
	sets[0].effective = sets[0].permitted = sets[0].inheritable = CAP_TO_MASK(CAP_DAC_OVERRIDE);
	if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) ||
	    syscall(SYS_capset, &header, sets) ||
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0))
		return userns_error(error, "cannot set capabilities for libvirt's embedded driver");
	return 0;
}

/* Waits for @child, and fails if it does. A signal to stop reaches @child as @stop_signal. */
static int wait_for(pid_t child, int stop_signal, struct error *error)
{
	static const int awaited[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(awaited); i++)
		sigaddset(&set, awaited[i]);

	for (;;) {
		int signal_number = sigwaitinfo(&set, NULL);
		int status;
		pid_t ended;

		if (signal_number > 0 && signal_number != SIGCHLD)
			kill(child, stop_signal);
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
			if (ended == child)
				return status ? error_silent(error, process_status(status)) : 0;
	}
}

/* The keeper's work. It forks the client, and returns in both processes. */
static int keep(const struct domain_spec *spec, int link, struct error *error)
{
	char byte = 0;
	int result = 0;

	/* The caller's answer shows that our ids are mapped, and that it lived past the prctl. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (write(link, &byte, 1) != 1 || read(link, &byte, 1) != 1)
		result = error_silent(error, STATUS_FAILED);
	else if (!spec->connect)
		result = prepare_namespace(error);

	if (!result) {
		pid_t client = fork();

		if (!client) {
			prctl(PR_SET_PDEATHSIG, SIGTERM);
			return domain_run(spec, error);
		}
		/* The client must destroy a daemon's domain. An embedded one ends with the namespace. */
		result = client < 0 ? error_errno(error, "cannot start a process") :
				      wait_for(client, spec->connect ? SIGTERM : SIGKILL, error);
	}

	/* Nothing in our namespace may be left to write into the directory while it is removed. */
	if (getpid() == 1) {
		kill(-1, SIGKILL);
		while (wait(NULL) > 0)
			;
	}
	scratch_remove(checked(strdup(spec->directory)));
	return result;
}

/* As fork(). Each side gets its end of a socket in *@link. */
static pid_t start_keeper(const struct domain_spec *spec, int *link, struct error *error)
{
	const unsigned long flags = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | SIGCHLD;
	int ends[2];
	pid_t keeper;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(error, "cannot make a socket");
	keeper = spec->connect ? fork() : (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, 0);
	if (keeper < 0 && spec->connect)
		error_errno(error, "cannot start a process");
	else if (keeper < 0)
		userns_error(error, NAMESPACE_FAILURE);
	*link = ends[!keeper];
	close(ends[!!keeper]);
	return keeper;
}

static int attend_keeper(const struct domain_spec *spec, int link, pid_t keeper,
			 struct error *error)
{
	char byte;

	if (!spec->connect && map_ids(keeper, error)) {
		/* A keeper that gets no answer gives up. */
		close(link);
		waitpid(keeper, NULL, 0);
		return -1;
	}
	if (read(link, &byte, 1) == 1)
		send(link, &byte, 1, 0);
	close(link);
	return wait_for(keeper, SIGTERM, error);
}

/*
 * libvirt would start virtiofsd only for root. The servers stay outside the namespaces, where they
 * would not see the files' true owners.
 */
static int serve_shares(const struct domain_spec *spec, struct error *error)
{
	for (size_t i = 0; i < spec->vm.share_count; i++) {
		int listener = port_listen(spec->directory, virtiofsd_tag(i).text, error);

		if (listener < 0 || virtiofsd_serve(&spec->vm, i, listener, error))
			return error_prefix(error, "share %s", spec->vm.shares[i].path);
	}
	return 0;
}

int keeper_run(struct domain_spec *spec, struct error *error)
{
	static char directory[] = DIRECTORY_TEMPLATE;
	int result, link = -1;
	sigset_t all;
	pid_t keeper;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	if (!mkdtemp(directory))
		return error_errno(error, "cannot make " DIRECTORY_TEMPLATE);
	spec->directory = directory;
	spec->name = strrchr(directory, '/') + 1;

	keeper = serve_shares(spec, error) ?: start_keeper(spec, &link, error);
	if (!keeper)
		return keep(spec, link, error);
	result = keeper < 0 ? -1 : attend_keeper(spec, link, keeper, error);
	/* The keeper removes the directory, unless it was killed or never started. */
	scratch_remove(checked(strdup(directory)));
	return result;
}
