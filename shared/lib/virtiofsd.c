// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/virtiofsd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/strings.h"
#include "shared/lib/vm_config.h"
#include "shared/protocol/ports.h"

/* QEMU's own server, until QEMU 7. Its successor, in Rust, leaves a link here. */
#define VIRTIOFSD      "/usr/lib/qemu/virtiofsd"
#define RUST_VIRTIOFSD "/usr/libexec/virtiofsd"

/* Where a server finds its tree, in its own mount namespace: any directory that it does not need. */
#define TREE "/tmp"

struct virtiofsd_tag virtiofsd_tag(size_t index)
{
	struct virtiofsd_tag tag;

	snprintf(tag.text, sizeof(tag.text), SHARE_TAG, (unsigned int)index);
	return tag;
}

int virtiofsd_check(const char *directory, struct error *error)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, "%m");
	close(fd);
	if (access(VIRTIOFSD, X_OK))
		return error_errno(error,
				   "cannot run " VIRTIOFSD
				   " (install virtiofsd, or qemu-system-common on Debian 12)");
	return 0;
}

/*
 * The server wants a listening socket, and serves its first client only. The name
 * is abstract, which leaves no file but is open to other users. With no backlog
 * there is room for one client, so if we get in without waiting, we are that one.
 */
static bool connect_first(int listener, int client)
{
	struct sockaddr_un storage = { .sun_family = AF_UNIX };
	struct sockaddr *name = (struct sockaddr *)&storage;
	socklen_t length = sizeof(storage);

	return listener >= 0 && client >= 0 && !bind(listener, name, sizeof(sa_family_t)) &&
	       !getsockname(listener, name, &length) && !listen(listener, 0) &&
	       !fcntl(client, F_SETFL, O_NONBLOCK) && !connect(client, name, length) &&
	       !fcntl(client, F_SETFL, 0);
}

/* Only user 0 keeps its capabilities through execve(), unless they are ambient. */
static bool keep_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	unsigned long capability = 0;

	if (syscall(SYS_capget, &header, sets))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		sets[i].inheritable = sets[i].permitted;
	if (syscall(SYS_capset, &header, sets))
		return false;
	while (!prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0UL, 0UL))
		capability++;
	return errno == EINVAL;
}

/*
 * The server needs root's rights to build its sandbox, so an ordinary user gets them in a user
 * namespace. That has one user, @owner, and one group. The server would fail where it drops its
 * groups, or becomes the guest's user who makes a file; so those calls do nothing.
 */
static bool enter_user_namespace(unsigned int owner)
{
	static const int ignored[] = { SCMP_SYS(setgroups), SCMP_SYS(setresuid),
				       SCMP_SYS(setresgid) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	char user[32], group[32];

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		if (!filter || seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), ignored[i], 0))
			return false;
	snprintf(user, sizeof(user), "%u %u 1", owner, geteuid());
	snprintf(group, sizeof(group), "0 %u 1", getegid());
	return !unshare(CLONE_NEWUSER) && !write_text("/proc/self/uid_map", user) &&
	       !write_text("/proc/self/setgroups", "deny") &&
	       !write_text("/proc/self/gid_map", group) && (!owner || keep_capabilities()) &&
	       !seccomp_load(filter);
}

static bool make_read_only(const char *mount_point)
{
	/* Private, because what the host mounts later would arrive writable. */
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE };

	return !mount_setattr(AT_FDCWD, mount_point, AT_RECURSIVE, &read_only, sizeof(read_only));
}

/* A guest that unmounts a read-only share must not reach its files through the share around it. */
static bool protect_within(const char *directory, const struct vm_config *vm)
{
	char outer[PATH_MAX], inner[PATH_MAX];

	for (size_t i = 0; i < vm->share_count; i++) {
		if (!realpath(directory, outer) || !realpath(vm->shares[i].path, inner))
			return false;
		if (vm->shares[i].read_only && path_is_under(inner, outer) &&
		    strcmp(inner, outer) != 0 &&
		    (mount(inner, inner, NULL, MS_REC | MS_BIND, NULL) || !make_read_only(inner)))
			return false;
	}
	return true;
}

/*
 * Puts the directory at TREE, with all that is mounted within it. The host's kernel then keeps a
 * read-only share so, whatever the guest asks of the server. And "/" becomes a directory like any
 * other, which the server can pivot into.
 */
static bool mount_tree(const struct vm_config *vm, const struct path_option *share)
{
	/* These are no files, but the controls of the host's kernel. */
	static const char *const hidden[] = { TREE "/dev", TREE "/proc", TREE "/sys" };
	bool whole_host = file_is_same(share->path, "/");

	/* As slaves, our mounts do not reach the host. */
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    (!share->read_only && !protect_within(share->path, vm)) ||
	    mount(share->path, TREE, NULL, MS_REC | MS_BIND, NULL))
		return false;
	for (size_t i = 0; whole_host && i < ARRAY_SIZE(hidden); i++)
		if (mount("hidden", hidden[i], "tmpfs", MS_RDONLY, "mode=755") && errno != ENOENT)
			return false;
	return !share->read_only || make_read_only(TREE);
}

/*
 * Without readdirplus, a listing opens no file: it is whole however few the server may hold. The
 * guest caches a root for good, and sees it as one file system, since an overlay cannot cross a
 * mount. Returns only on failure.
 */
static void execute_server(bool is_root, int listener)
{
	struct strings argv = { 0 };

	strings_append(&argv, "virtiofsd", "--rlimit-nofile=0");
	strings_addf(&argv, "--fd=%d", listener);
	if (file_is_same(VIRTIOFSD, RUST_VIRTIOFSD))
		strings_append(&argv, "--shared-dir", TREE, "--log-level=error", "--no-readdirplus",
			       is_root ? "--cache=always" : "--xattr",
			       is_root ? "--no-announce-submounts" : "--announce-submounts");
	else
		strings_append(&argv, "-o", ("source=" TREE ",log_level=err,no_readdirplus"), "-o",
			       is_root ? "cache=always" : "xattr,announce_submounts");
	execv(VIRTIOFSD, argv.items);
	strings_free(&argv);
}

/* In the child. Returns only on failure. */
static int become_server(const struct vm_config *vm, size_t index, int listener,
			 struct error *error)
{
	const struct path_option *share = &vm->shares[index];
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit files;
	sigset_t none;

	if (geteuid() && !enter_user_namespace(share->owner))
		return error_errno(error, "cannot make the user namespace that virtiofsd needs");
	if (!mount_tree(vm, share))
		return error_errno(error, "cannot mount it for virtiofsd");
	/* The VMM's streams and its terminal's signals are not the server's. */
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	/* It holds open each file that the guest has looked up. By itself it would ask for too many. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	if (!fcntl(listener, F_SETFD, 0))
		execute_server(share->is_root, listener);
	return error_errno(error, "cannot run " VIRTIOFSD);
}

static int spawn(struct virtiofsd *server, const struct vm_config *vm, size_t index, int listener,
		 struct error *error)
{
	int messages[2];

	if (pipe2(messages, O_CLOEXEC | O_NONBLOCK))
		return error_errno(error, "cannot make a pipe for virtiofsd");
	server->pid = fork();
	if (server->pid < 0)
		return error_errno(error, "cannot start virtiofsd");
	if (!server->pid) {
		dup2(messages[1], STDERR_FILENO);
		become_server(vm, index, listener, error);
		dprintf(STDERR_FILENO, "%s\n", error->message);
		_exit(EXIT_FAILURE);
	}
	close(listener);
	close(messages[1]);
	server->messages = messages[0];
	return 0;
}

/* The server answers only from within its sandbox, so by then all that can fail has worked. */
static bool answers(int socket)
{
	/* VHOST_USER_GET_FEATURES, in version 1, with no payload. */
	static const uint32_t request[] = { 1, 1, 0 };
	char reply[sizeof(request) + sizeof(uint64_t)];

	return send(socket, request, sizeof(request), MSG_NOSIGNAL) > 0 &&
	       recv(socket, reply, sizeof(reply), MSG_WAITALL) == sizeof(reply);
}

int virtiofsd_start(struct virtiofsd *server, const struct vm_config *vm, size_t index,
		    struct error *error)
{
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	*server = (struct virtiofsd){ .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
				      .messages = -1 };
	if (!connect_first(listener, server->socket))
		return error_errno(error, "cannot make a socket for virtiofsd");
	if (spawn(server, vm, index, listener, error))
		return -1;
	return answers(server->socket) ? 0 : virtiofsd_explain_end(server, error);
}

static int try_server(const struct vm_config *vm, size_t index, struct error *error)
{
	struct virtiofsd server;
	int failed = virtiofsd_start(&server, vm, index, error);

	close(server.socket);
	close(server.messages);
	if (server.pid > 0 && !kill(server.pid, SIGKILL))
		waitpid(server.pid, NULL, 0);
	return failed;
}

int virtiofsd_serve(const struct vm_config *vm, size_t index, int listener, struct error *error)
{
	struct virtiofsd server;

	/* A server has one client, and that one would not tell why it failed. */
	return try_server(vm, index, error) ?: spawn(&server, vm, index, listener, error);
}

bool virtiofsd_works(const char *directory)
{
	struct error ignored;

	return !try_server(&(struct vm_config){ .shares[0].path = directory, .share_count = 1 }, 0,
			   &ignored);
}

int virtiofsd_explain_end(const struct virtiofsd *server, struct error *error)
{
	char text[512] = "";

	if (read(server->messages, text, sizeof(text) - 1) <= 0)
		return error_set(error, "virtiofsd has ended");
	return error_set(error, "virtiofsd has ended: %.*s", (int)strcspn(text, "\n"), text);
}
