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
#include <sys/mman.h>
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
#include "shared/lib/userns.h"
#include "shared/lib/vm_config.h"
#include "shared/protocol/ports.h"

/* QEMU had its own virtiofsd until version 7. The package of its successor leaves a link there. */
#define VIRTIOFSD      "/usr/lib/qemu/virtiofsd"
#define RUST_VIRTIOFSD "/usr/libexec/virtiofsd"

/* Built from tools/virtiofsd/inodes.c. */
#define INODE_LIBRARY "pvflush-virtiofsd.so"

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
 * The server wants a listening socket, and serves only its first client. The socket gets an
 * abstract name, which leaves no file behind but is open to other users. With no backlog there is
 * room for one client, so if @client connects without waiting, nobody else came first.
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
 * The server needs root's capabilities to build its sandbox, so an ordinary user gets them in a
 * user namespace. The namespace has one user, @owner, and one group. The server would fail there
 * when it drops its groups, or takes on the ids of the guest's user to make a file. A seccomp
 * filter therefore makes those calls succeed without effect.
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
	/* The mount becomes private, because a later mount of the host would arrive writable. */
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE };

	return !mount_setattr(AT_FDCWD, mount_point, AT_RECURSIVE, &read_only, sizeof(read_only));
}

/* A guest that unmounts a read-only share must not reach its files through the share around it. */
static bool protect_inner_shares(const char *directory, const struct vm_config *vm)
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
 * Mounts the share at VIRTIOFSD_TREE, with all that is mounted within it. A mount can be made
 * read-only, and the server can pivot into it even if the share is "/".
 */
static bool mount_tree(const struct vm_config *vm, const struct path_option *share)
{
	/* These directories hold the controls of the host's kernel, which no guest may reach. */
	static const char *const hidden[] = { VIRTIOFSD_TREE "/dev", VIRTIOFSD_TREE "/proc",
					      VIRTIOFSD_TREE "/sys" };
	bool whole_host = file_is_same(share->path, "/");

	/* As slaves, our mounts do not reach the host. */
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    (!share->read_only && !protect_inner_shares(share->path, vm)) ||
	    mount(share->path, VIRTIOFSD_TREE, NULL, MS_REC | MS_BIND, NULL))
		return false;
	for (size_t i = 0; whole_host && i < ARRAY_SIZE(hidden); i++)
		if (mount("hidden", hidden[i], "tmpfs", MS_RDONLY, "mode=755") && errno != ENOENT)
			return false;
	return !share->read_only || make_read_only(VIRTIOFSD_TREE);
}

/*
 * Has the next program load INODE_LIBRARY. LD_PRELOAD cannot hold every path, so it names a
 * descriptor. That descriptor stays open in the sandbox, so it refers to a sealed copy.
 */
static int preload_inode_library(struct error *error)
{
	char *path = path_of_part(INODE_LIBRARY);
	int copy = memfd_create(INODE_LIBRARY, MFD_ALLOW_SEALING);
	size_t size;
	char *code = read_file(path, &size);
	char name[32];
	int failed = 0;

	snprintf(name, sizeof(name), "/proc/self/fd/%d", copy);
	if (!code || file_write_all(copy, code, size) ||
	    fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) ||
	    setenv("LD_PRELOAD", name, true))
		failed = error_errno(error, "cannot load %s", path);
	free(code);
	free(path);
	return failed;
}

/*
 * With readdirplus, a listing would open each file, and be cut short at the server's limit on open
 * files. The guest caches a root for good, and gets no submounts in it, which its overlay could
 * not cross. Returns only on failure.
 */
static void execute_server(bool is_root, int listener)
{
	struct strings argv = { 0 };

	strings_append(&argv, "virtiofsd", "--rlimit-nofile=0");
	strings_addf(&argv, "--fd=%d", listener);
	if (file_is_same(VIRTIOFSD, RUST_VIRTIOFSD))
		strings_append(&argv, "--shared-dir", VIRTIOFSD_TREE, "--log-level=error",
			       "--no-readdirplus", is_root ? "--cache=always" : "--xattr",
			       is_root ? "--no-announce-submounts" : "--announce-submounts");
	else
		strings_append(&argv, "-o",
			       ("source=" VIRTIOFSD_TREE ",log_level=err,no_readdirplus"), "-o",
			       is_root ? "cache=always" : "xattr,announce_submounts");
	execv(VIRTIOFSD, argv.items);
	strings_free(&argv);
}

static int enter_namespaces(const struct vm_config *vm, const struct path_option *share,
			    struct error *error)
{
	bool is_root_user = !geteuid();

	if (!is_root_user && !enter_user_namespace(share->owner))
		return userns_error(error, "cannot make the user namespace that virtiofsd needs");
	if (mount_tree(vm, share))
		return 0;
	if (is_root_user)
		return error_errno(error, "cannot mount it for virtiofsd");
	return userns_error(error, "cannot mount it for virtiofsd");
}

/* Runs in the child, and returns only on failure. */
static int become_server(const struct vm_config *vm, size_t index, int listener,
			 struct error *error)
{
	const struct path_option *share = &vm->shares[index];
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit files;
	sigset_t none;

	/* The library comes first, because the share's mount may cover its file. */
	if (preload_inode_library(error) || enter_namespaces(vm, share, error))
		return -1;
	/* The server must not use the VMM's streams, or get the signals of the VMM's terminal. */
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	/*
	 * The server holds open each file that the guest has looked up. Left to raise this limit
	 * itself, it would ask for more than the hard limit, and fail.
	 */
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

/* The server answers only once it is in its sandbox, so an answer shows that it has started. */
static bool answers(int socket)
{
	/* VHOST_USER_GET_FEATURES, in version 1, with no payload. */
	static const uint32_t request[] = { 1, 1, 0 };
	char reply[sizeof(request) + sizeof(uint64_t)];

	return send(socket, request, sizeof(request), MSG_NOSIGNAL) > 0 &&
	       recv(socket, reply, sizeof(reply), MSG_WAITALL) == sizeof(reply);
}

/* The loader only warns of a library that it cannot preload, and a static program has no loader. */
static int check_inode_library(pid_t server, struct error *error)
{
	char *path = format_text("/proc/%d/maps", server);
	char *maps = read_file(path, NULL);
	int failed = 0;

	if (!maps)
		failed = error_errno(error, "cannot read %s", path);
	else if (!strstr(maps, INODE_LIBRARY))
		failed = error_set(
			error, VIRTIOFSD
			" has not loaded " INODE_LIBRARY
			", without which it may give two files one inode number; it must be dynamically linked, and obey LD_PRELOAD");
	free(maps);
	free(path);
	return failed;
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
	if (!answers(server->socket))
		return virtiofsd_explain_end(server, error);
	return check_inode_library(server->pid, error);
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

	/* The other program would not tell why a server failed, so a trial server comes first. */
	if (try_server(vm, index, error))
		return -1;
	return spawn(&server, vm, index, listener, error);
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
