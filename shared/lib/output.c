// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/signals.h"
#include "shared/lib/strings.h"

#define READER_POLL_MS 100

/* The file that a write to @path reaches, which need not exist yet. NULL with errno if none. */
static char *output_target(const char *path)
{
	char *target = checked(strdup(path));

	for (int links = 0; links < MAXSYMLINKS; links++) {
		const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
		char *parent = format_text("%.*s.", (int)(name - target), target);
		char *directory = realpath(parent, NULL), link[PATH_MAX] = "";
		bool is_link = readlink(target, link, sizeof(link) - 1) > 0;
		char *next = NULL;

		if (directory && *name && *link == '/')
			next = checked(strdup(link));
		else if (directory && *name)
			next = format_text("%s/%s", directory, is_link ? link : name);
		free(directory);
		free(parent);
		free(target);
		target = next;
		if (!target || !is_link)
			return target;
	}
	free(target);
	errno = ELOOP;
	return NULL;
}

bool output_is_same(const char *path, const char *other_path)
{
	char *one = output_target(path), *other = output_target(other_path);
	bool same = file_is_same(path, other_path) || (one && other && !strcmp(one, other));

	free(one);
	free(other);
	/* Any number of outputs can be thrown away. */
	return same && !file_is_same(path, "/dev/null");
}

/* A path such as /dev/stdout names a file that is already open, and may already hold output. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", strlen("/dev/std")) || path_is_under(path, "/dev/fd") ||
	       path_is_under(path, "/proc");
}

/* The kind and the resolved path of a file, as text. A missing file counts as a regular one. */
static char *describe_destination(const char *path)
{
	struct stat file = { .st_mode = S_IFREG };
	bool is_directory = !stat(path, &file) && S_ISDIR(file.st_mode);
	char *target = is_directory ? realpath(path, NULL) : output_target(path);
	char *text = format_text("%o %ju %s", file.st_mode & S_IFMT, (uintmax_t)file.st_rdev,
				 target ?: "");

	free(target);
	return text;
}

int path_check_unchanged(const char *path, struct error *error)
{
	static struct strings seen; /* pairs: a path, and its destination */
	size_t i = 0;
	char *now;
	bool same;

	if (!path || names_descriptor(path))
		return 0;
	now = describe_destination(path);
	while (i < seen.count && strcmp(seen.items[i], path) != 0)
		i += 2;
	if (i == seen.count)
		strings_append(&seen, path, now);
	same = !strcmp(seen.items[i + 1], now);
	free(now);
	return same ? 0 : error_set(error, "%s no longer leads where it did at the start", path);
}

bool output_is_replaced(const char *path)
{
	return !names_descriptor(path) && (access(path, F_OK) || file_is_regular(path));
}

/* Makes a file that will be renamed to @target. Its name goes to *@draft, which the caller frees. */
static FILE *open_draft(const char *target, char **draft)
{
	*draft = format_text("%.*s/.pvflush-%08x", (int)(strrchr(target, '/') - target), target,
			     arc4random());
	return fopen(*draft, "wxe");
}

/* Tries it, because access() says that root can write anywhere, even in /proc. */
static bool can_create(const char *path)
{
	char *target = output_target(path), *draft = NULL;
	FILE *stream = target ? open_draft(target, &draft) : NULL;

	if (stream) {
		fclose(stream);
		unlink(draft);
	}
	free(draft);
	free(target);
	return stream;
}

int output_check(const char *path, struct error *error)
{
	struct stat file;
	bool failed = true;

	if (stat(path, &file))
		failed = errno != ENOENT || !*path || !can_create(path);
	else if (S_ISDIR(file.st_mode))
		errno = EISDIR;
	else
		failed = access(path, W_OK);

	if (failed)
		return error_usage(error, "cannot write %s: %m", path);
	return path_check_unchanged(path, error);
}

int socket_path_check(const char *path, struct error *error)
{
	struct stat file;

	if (!*path || strlen(path) > SOCKET_PATH_LIMIT)
		return error_usage(error, "a socket's path has 1 to %d bytes", SOCKET_PATH_LIMIT);
	if (!lstat(path, &file) && !S_ISSOCK(file.st_mode))
		return error_usage(error, "%s exists, and is no socket", path);
	return can_create(path) ? 0 : error_usage(error, "cannot make the socket %s: %m", path);
}

static bool write_stream(FILE *stream, const void *data, size_t size)
{
	bool written = fwrite(data, 1, size, stream) == size;

	return !fclose(stream) && written;
}

/* Waits a moment for @fd to become writable. Returns false once a signal has asked us to stop. */
static bool wait_for_reader(int fd)
{
	poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, READER_POLL_MS);
	if (!signals_stop_request())
		return true;
	errno = EINTR;
	return false;
}

/* Never blocks for long: @path may be a pipe that nobody reads, while signals are held back. */
static bool write_in_place(const char *path, const char *data, size_t size)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK |
		    (names_descriptor(path) ? O_APPEND : O_TRUNC);
	struct stat file;
	bool is_pipe = !stat(path, &file) && S_ISFIFO(file.st_mode);
	size_t done = 0;
	int fd;

	while ((fd = open(path, flags, 0666)) < 0)
		if (errno != ENXIO || !is_pipe || !wait_for_reader(-1))
			return false;
	while (done < size) {
		ssize_t count = write(fd, data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno != EAGAIN || !wait_for_reader(fd))
			break;
	}
	return !close(fd) && done == size;
}

static int write_output(const char *path, const void *data, size_t size, struct error *error)
{
	char *target = output_is_replaced(path) ? output_target(path) : NULL, *draft = NULL;
	FILE *stream = target ? open_draft(target, &draft) : NULL;
	struct stat file;
	int failed = 0;

	if (stream) {
		if (!stat(target, &file))
			fchmod(fileno(stream), file.st_mode);
		if (!write_stream(stream, data, size) || rename(draft, target)) {
			failed = error_errno(error, "cannot write %s", path);
			unlink(draft);
		}
	} else {
		/* In a directory that we may not write to, a file can only be written in place. */
		bool in_place = !target || errno == EACCES || errno == EPERM || errno == EROFS;

		if (!in_place || !write_in_place(path, data, size))
			failed = error_errno(error, "cannot write %s", path);
	}
	free(draft);
	free(target);
	return failed;
}

int output_write(const char *path, const void *data, size_t size, struct error *error)
{
	if (path_check_unchanged(path, error))
		return error_prefix(error, "not saved");
	return write_output(path, data, size, error);
}
