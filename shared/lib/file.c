// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"

int input_file_open(struct input_file *file, const char *path, struct error *error)
{
	struct stat status;

	file->path = path;
	/* Opening a named pipe would wait for a writer. */
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &status))
		return error_set(error, "%s", strerror(errno));
	if (!S_ISREG(status.st_mode))
		return error_set(error, "it is %s",
				 S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	if (!status.st_size)
		return error_set(error, "it is empty");
	file->size = (uint64_t)status.st_size;
	return 0;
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

bool file_is_same(const char *path, const char *other_path)
{
	struct stat one, other;

	return path && other_path && !stat(path, &one) && !stat(other_path, &other) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool wait_to_retry(int fd, short event)
{
	struct pollfd wanted = { .fd = fd, .events = event };

	if (errno != EAGAIN)
		return errno == EINTR;
	return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

int file_write_all(int fd, const void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = write(fd, (const char *)buffer + done, length - done);

		if (count >= 0)
			done += (size_t)count;
		else if (!wait_to_retry(fd, POLLOUT))
			return -1;
	}
	return 0;
}

ssize_t file_read_some(int fd, void *buffer, size_t length)
{
	ssize_t count;

	do
		count = read(fd, buffer, length);
	while (count < 0 && wait_to_retry(fd, POLLIN));
	return count;
}
