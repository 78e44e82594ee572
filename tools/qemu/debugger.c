// SPDX-License-Identifier: GPL-2.0-only
/*
 * gdb gives up on a stub that is slow to answer. So the socket is made under a draft name, and
 * gets its own when QEMU is ready.
 *
 * A socket made in the lab cannot be reached from outside. So the lab's own QEMU makes the draft,
 * and joins it to a serial port of the lab. The pvflush-qemu inside the lab relays that port to
 * its QEMU, and renames the draft.
 */
#include "tools/qemu/debugger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "shared/lib/output.h"
#include "tools/qemu/lab_relay.h"

#define DRAFT_SUFFIX "~"

/* The socket of a QEMU inside the lab. It lies in /dev because 9p cannot hold sockets. */
#define LAB_SOCKET "/dev/gdb"

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return address;
}

static bool is_socket(const char *path)
{
	struct stat file;

	return !lstat(path, &file) && S_ISSOCK(file.st_mode);
}

/* Removes a socket that a killed run has left, and refuses one that is in use. */
static int clear_path(const char *path, struct error *error)
{
	struct sockaddr_un address = address_of(path);
	bool is_stale;
	int probe;

	if (!is_socket(path))
		return 0;

	/* The probe has the wrong type on purpose: a real connection would stop the socket's guest. */
	probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	is_stale = connect(probe, (struct sockaddr *)&address, sizeof(address)) &&
		   errno == ECONNREFUSED;
	close(probe);
	if (!is_stale)
		return error_usage(error, "--gdb: the socket %s is in use", path);
	return unlink(path) ? error_errno(error, "cannot remove the old socket %s", path) : 0;
}

/* Returns a listening socket that QEMU will inherit, or -1 with errno. */
static int listen_privately(const char *path)
{
	struct sockaddr_un address = address_of(path);
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	/* Whoever connects has QEMU's monitor too, and with it our rights on the host. */
	mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
	bool failed = listener < 0 ||
		      bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
		      listen(listener, 1);

	umask(mask);
	return failed ? -1 : listener;
}

int debugger_open(struct debugger *debugger, struct strings *command, struct error *error)
{
	const char *path = debugger->path ?: debugger->path_of_guest;
	const char *made_by_lab = getenv("PVFLUSH_LAB_GDB");
	int listener;

	if (!path)
		return 0;
	if (socket_path_check(path, error))
		return error_prefix(error, "--gdb");

	debugger->draft = format_text("%s" DRAFT_SUFFIX, path);
	if (made_by_lab && !strcmp(made_by_lab, path)) {
		if (clear_path(LAB_SOCKET, error) || lab_relay_start(address_of(LAB_SOCKET), error))
			return -1;
		listener = listen_privately(LAB_SOCKET);
	} else {
		if (clear_path(path, error) || clear_path(debugger->draft, error))
			return -1;
		listener = listen_privately(debugger->draft);
		debugger->is_ours = listener >= 0;
	}
	if (listener < 0)
		return error_usage(error, "--gdb: cannot make the socket %s: %m", path);

	strings_append(command, debugger->path ? "-gdb" : "-serial", "chardev:gdb", "-chardev");
	strings_addf(command, "socket,id=gdb,server=on,wait=off,fd=%d", listener);
	return 0;
}

int debugger_announce(const struct debugger *debugger, struct error *error)
{
	if (!debugger->path)
		return 0;
	/* An earlier guest of the same lab has renamed it already. */
	if (rename(debugger->draft, debugger->path) && !is_socket(debugger->path))
		return error_errno(error, "cannot make the socket %s", debugger->path);

	notice("%s; in gdb: target remote %s",
	       debugger->holds_guest ? "the guest waits for a debugger" : "a debugger can attach",
	       debugger->path);
	return 0;
}

void debugger_close(struct debugger *debugger)
{
	const char *path = debugger->path ?: debugger->path_of_guest;

	if (debugger->is_ours && unlink(debugger->draft) && is_socket(path))
		unlink(path);
	free(debugger->draft);
}
