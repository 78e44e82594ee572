// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/cpio.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/signals.h"
#include "shared/lib/size.h"
#include "shared/lib/strings.h"

#define GUEST_PAGE_SIZE (4 * KIB)

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int fail_archive(const struct cpio *cpio, const char *path, struct error *error)
{
	const char *cause = archive_error_string(cpio->archive);
	int number = archive_errno(cpio->archive);

	if (number <= 0)
		return error_set(error, "cannot add %s to the initramfs: %s", path, cause);
	return error_set(error, "cannot add %s to the initramfs: %s: %s", path, cause,
			 strerror(number));
}

/*
 * The archive and its files are both in RAM for a moment. The root file system takes no more than
 * half of what the archive leaves, and no more files than it has pages.
 */
uint64_t cpio_cost(uint64_t size)
{
	return size + 2 * size_round_up(size ?: 1, GUEST_PAGE_SIZE);
}

bool cpio_has_room(const struct cpio *cpio, uint64_t size)
{
	return cpio->cost + cpio_cost(size) <= cpio->budget;
}

static bool only_counts(const struct cpio *cpio)
{
	return cpio->cost > cpio->budget;
}

int cpio_open(struct cpio *cpio, int fd, uint64_t budget, struct error *error)
{
	*cpio = (struct cpio){ .archive = checked(archive_write_new()), .budget = budget };
	if (archive_write_set_format_cpio_newc(cpio->archive) ||
	    archive_write_open_fd(cpio->archive, fd))
		return fail_archive(cpio, "the header", error);
	return 0;
}

int cpio_close(struct cpio *cpio, struct error *error)
{
	int failed = 0;

	/* Closing would fill the rest of an unfinished file with zeros. */
	if (signals_stop_request())
		archive_write_fail(cpio->archive);
	else if (archive_write_close(cpio->archive))
		failed = fail_archive(cpio, "the end", error);

	archive_write_free(cpio->archive);
	tdestroy(cpio->paths, free);
	return failed;
}

bool cpio_has(const struct cpio *cpio, const char *path)
{
	return tfind(path, &cpio->paths, compare_paths);
}

int cpio_add_node(struct cpio *cpio, const char *path, const struct stat *file, const char *target,
		  struct error *error)
{
	off_t size = S_ISREG(file->st_mode) ? file->st_size : 0;
	struct archive_entry *entry;
	int result;

	if (signals_stop_request())
		return error_silent(error, STATUS_FAILED);
	if (!cpio_has(cpio, path))
		checked(tsearch(checked(strdup(path)), &cpio->paths, compare_paths));
	cpio->size += (uint64_t)size;
	cpio->cost += cpio_cost((uint64_t)size);
	if (only_counts(cpio))
		return 0;

	entry = checked(archive_entry_new());
	archive_entry_copy_pathname(entry, path + 1);
	archive_entry_set_mode(entry, file->st_mode);
	archive_entry_set_uid(entry, file->st_uid);
	archive_entry_set_gid(entry, file->st_gid);
	archive_entry_set_size(entry, size);
	archive_entry_set_mtime(entry, MAX(file->st_mtime, 0), 0);
	archive_entry_set_nlink(entry, 1);
	archive_entry_copy_symlink(entry, target);
	result = archive_write_header(cpio->archive, entry);
	archive_entry_free(entry);
	return result < ARCHIVE_WARN ? fail_archive(cpio, path, error) : 0;
}

int cpio_add_directory(struct cpio *cpio, const char *path, mode_t permissions, struct error *error)
{
	return cpio_add_node(cpio, path, &(struct stat){ .st_mode = S_IFDIR | permissions }, NULL,
			     error);
}

static int add_contents(struct cpio *cpio, const char *path, const void *data, size_t size,
			struct error *error)
{
	if (signals_stop_request())
		return error_silent(error, STATUS_FAILED);
	if (size && !only_counts(cpio) && archive_write_data(cpio->archive, data, size) < 0)
		return fail_archive(cpio, path, error);
	return 0;
}

int cpio_add_data(struct cpio *cpio, const char *path, const void *data, size_t size,
		  struct error *error)
{
	struct stat file = { .st_mode = S_IFREG | 0644, .st_size = (off_t)size };

	if (cpio_add_node(cpio, path, &file, NULL, error))
		return -1;
	return add_contents(cpio, path, data, size, error);
}

int cpio_add_open_file(struct cpio *cpio, const char *path, int fd, const char *source,
		       struct error *error)
{
	struct stat file = { 0 };
	char block[65536];
	ssize_t count = 0;
	int failed;

	if (fd < 0 || fstat(fd, &file))
		failed = error_errno(error, "cannot read %s", source);
	else if (!S_ISREG(file.st_mode))
		failed = error_set(error, "%s is not a regular file", source);
	else
		failed = cpio_add_node(cpio, path, &file, NULL, error);

	/* Only the size in the header is read, since the file may be a growing log, or this archive. */
	for (off_t left = file.st_size; !failed && !only_counts(cpio) && left > 0; left -= count) {
		count = read(fd, block, MIN(sizeof(block), (size_t)left));
		if (count < 0)
			failed = error_errno(error, "cannot read %s", source);
		else if (!count)
			failed = error_set(error, "%s shrank while it was being copied", source);
		else
			failed = add_contents(cpio, path, block, (size_t)count, error);
	}
	close(fd);
	return failed;
}

int cpio_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error)
{
	return cpio_add_open_file(cpio, path, open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				  source, error);
}
