// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"

static const char *kind_name(mode_t mode)
{
	if (S_ISDIR(mode))
		return "a directory";
	if (S_ISFIFO(mode))
		return "a pipe";
	return S_ISSOCK(mode) ? "a socket" : "a device";
}

int input_file_check(const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return error_set(error, "%m");
	if (!S_ISREG(status.st_mode))
		return error_set(error, "it is %s, not a regular file", kind_name(status.st_mode));
	return status.st_size ? 0 : error_set(error, "it is empty");
}

int input_file_open(struct input_file *file, const char *path, struct error *error)
{
	struct stat status;

	*file = (struct input_file){ .path = path, .fd = -1 };
	/* The check comes first, because opening a pipe blocks, and opening a device may start it. */
	if (input_file_check(path, error))
		return -1;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &status))
		return error_set(error, "%m");
	file->size = (uint64_t)status.st_size;
	return 0;
}

int input_stream_open(const char *path, struct error *error)
{
	bool is_stdin = !strcmp(path, "/dev/stdin");
	struct stat status;
	int fd;

	if (!is_stdin && !stat(path, &status) && !S_ISREG(status.st_mode) &&
	    !S_ISFIFO(status.st_mode))
		return error_usage(error, "it is %s", kind_name(status.st_mode));
	/* stdin is duplicated, because opening a FIFO again would wait for another writer. */
	fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? error_usage(error, "%m") : fd;
}

int input_file_read(const struct input_file *file, void *buffer, uint64_t length, uint64_t offset,
		    struct error *error)
{
	for (uint64_t done = 0; done < length;) {
		ssize_t count = pread(file->fd, (char *)buffer + done, length - done,
				      (off_t)(offset + done));

		if (count < 0)
			return error_errno(error, "cannot read it");
		if (!count)
			return error_set(error, "it is truncated");
		done += (uint64_t)count;
	}
	return 0;
}
