// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/strings.h"

bool file_is_regular(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode);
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

void file_read_start(const char *path, void *buffer, size_t length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	file_read_some(fd, buffer, length);
	close(fd);
}

char *read_all(int fd, size_t *size)
{
	struct text text;
	char block[65536];
	ssize_t count;

	text_open(&text);
	while ((count = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)count, text.stream);
	if (fclose(text.stream) || count < 0) {
		free(text.data);
		return NULL;
	}
	if (size)
		*size = text.size;
	return text.data;
}

char *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *data;

	if (fd < 0)
		return NULL;
	data = read_all(fd, size);
	close(fd);
	return data;
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int result = fd < 0 ? -1 : file_write_all(fd, text, strlen(text));

	if (fd >= 0)
		close(fd);
	return result;
}

char *read_first_line(const char *path)
{
	char *text = read_file(path, NULL);

	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

bool first_line_is(const char *path, const char *text)
{
	char *line = read_first_line(path);
	bool same = line && !strcmp(line, text);

	free(line);
	return same;
}
