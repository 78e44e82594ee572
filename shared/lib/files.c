// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/message.h"
#include "shared/lib/strings.h"

char *path_of_part(const char *name)
{
	char *self = checked(realpath("/proc/self/exe", NULL));
	char *path = format_text("%s/%s", dirname(self), name);

	free(self);
	return path;
}

char *path_absolute(const char *path)
{
	char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
	char *absolute = directory ? format_text("%s/%s", directory, path) : checked(strdup(path));

	free(directory);
	return absolute;
}

bool path_is_under(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return !strncmp(path, directory, length) && (path[length] == '/' || !path[length]);
}

char *read_all(int fd, size_t *size)
{
	char *data = NULL;
	size_t length = 0;
	FILE *stream = checked(open_memstream(&data, &length));
	char block[65536];
	ssize_t count;

	while ((count = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)count, stream);
	if (fclose(stream) || count < 0) {
		free(data);
		return NULL;
	}
	if (size)
		*size = length;
	return data;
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

char *read_first_line(const char *path)
{
	char *text = read_file(path, NULL);

	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

int output_check(const char *path)
{
	char *copy = checked(strdup(path));
	struct stat file;
	int failed;

	if (stat(path, &file)) {
		failed = errno != ENOENT || !*path || access(dirname(copy), W_OK);
	} else if (S_ISDIR(file.st_mode)) {
		errno = EISDIR;
		failed = 1;
	} else {
		failed = access(path, W_OK);
	}
	free(copy);

	if (failed)
		notice_errno("cannot write %s", path);
	return failed ? STATUS_USAGE : STATUS_OK;
}

static bool write_stream(FILE *stream, const void *data, size_t size)
{
	bool written = fwrite(data, 1, size, stream) == size;

	return !fclose(stream) && written;
}

int output_write(const char *path, const void *data, size_t size)
{
	char *draft = format_text("%s.%d", path, getpid());
	struct stat file;
	bool exists = !lstat(path, &file);
	FILE *stream = !exists || S_ISREG(file.st_mode) ? fopen(draft, "wxe") : NULL;
	int status = STATUS_OK;

	if (stream) {
		if (exists)
			fchmod(fileno(stream), file.st_mode);
		if (!write_stream(stream, data, size) || rename(draft, path)) {
			status = fail_errno("cannot write %s", path);
			unlink(draft);
		}
	} else {
		/* A device, a pipe or a link is written through. /dev/stdout may hold output already. */
		stream = fopen(path, path_is_under(path, "/dev") ? "ae" : "we");
		if (!stream || !write_stream(stream, data, size))
			status = fail_errno("cannot write %s", path);
	}
	free(draft);
	return status;
}

char *scratch_create(void)
{
	const char *wanted = getenv("TMPDIR");
	/* The lab has a /dev of its own, and would not see a directory in /dev/shm. */
	char *parent = path_absolute(wanted && *wanted && !path_is_under(wanted, "/dev") ? wanted :
											   "/tmp");
	char *directory = format_text("%s/pvflush-XXXXXX", parent);

	if (!mkdtemp(directory)) {
		notice_errno("cannot make a directory in %s", parent);
		free(directory);
		directory = NULL;
	}
	free(parent);
	return directory;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	remove(path);
	return 0;
}

void scratch_remove(char *directory)
{
	if (directory)
		nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(directory);
}
