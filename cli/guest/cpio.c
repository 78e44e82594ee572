// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/cpio.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int fail_archive(const struct cpio *cpio, const char *path, struct error *error)
{
	return error_set(
		error, "cannot add %s to the initramfs: %s%s%s", path,
		archive_error_string(cpio->archive), archive_errno(cpio->archive) > 0 ? ": " : "",
		archive_errno(cpio->archive) > 0 ? strerror(archive_errno(cpio->archive)) : "");
}

int cpio_open(struct cpio *cpio, int fd, struct error *error)
{
	*cpio = (struct cpio){ .archive = checked(archive_write_new()) };
	if (archive_write_set_format_cpio_newc(cpio->archive) ||
	    archive_write_open_fd(cpio->archive, fd))
		return fail_archive(cpio, "the header", error);
	return 0;
}

int cpio_close(struct cpio *cpio, struct error *error)
{
	int failed = archive_write_close(cpio->archive) ? fail_archive(cpio, "the end", error) : 0;

	archive_write_free(cpio->archive);
	tdestroy(cpio->paths, free);
	return failed;
}

bool cpio_has(const struct cpio *cpio, const char *path)
{
	return tfind(path, &cpio->paths, compare_paths);
}

static int add_header(struct cpio *cpio, const char *path, const struct stat *file,
		      const char *link_target, struct error *error)
{
	struct archive_entry *entry = checked(archive_entry_new());
	int result;

	if (!cpio_has(cpio, path))
		checked(tsearch(checked(strdup(path)), &cpio->paths, compare_paths));

	archive_entry_copy_pathname(entry, path + 1);
	archive_entry_set_mode(entry, file->st_mode);
	archive_entry_set_size(entry, file->st_size);
	archive_entry_set_mtime(entry, file->st_mtime, 0);
	archive_entry_set_nlink(entry, 1);
	archive_entry_copy_symlink(entry, link_target);
	result = archive_write_header(cpio->archive, entry);
	archive_entry_free(entry);
	return result < ARCHIVE_WARN ? fail_archive(cpio, path, error) : 0;
}

int cpio_add_directory(struct cpio *cpio, const char *path, mode_t permissions, struct error *error)
{
	return add_header(cpio, path, &(struct stat){ .st_mode = S_IFDIR | permissions }, NULL,
			  error);
}

int cpio_add_link(struct cpio *cpio, const char *path, const char *target, struct error *error)
{
	return add_header(cpio, path, &(struct stat){ .st_mode = S_IFLNK | 0777 }, target, error);
}

static int add_contents(struct cpio *cpio, const char *path, const void *data, size_t size,
			struct error *error)
{
	if (size && archive_write_data(cpio->archive, data, size) < 0)
		return fail_archive(cpio, path, error);
	return 0;
}

int cpio_add_data(struct cpio *cpio, const char *path, const void *data, size_t size,
		  struct error *error)
{
	struct stat file = { .st_mode = S_IFREG | 0644, .st_size = (off_t)size };

	return add_header(cpio, path, &file, NULL, error) ?:
		       add_contents(cpio, path, data, size, error);
}

int cpio_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error)
{
	int fd = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char block[65536];
	struct stat file;
	ssize_t count;
	int failed;

	if (fd < 0 || fstat(fd, &file))
		failed = error_errno(error, "cannot read %s", source);
	else if (!S_ISREG(file.st_mode))
		failed = error_set(error, "%s is not a regular file", source);
	else if (file.st_size > UINT32_MAX)
		failed = error_set(error,
				   "%s is over an initramfs's limit of 4 GiB a file; use --share",
				   source);
	else
		failed = add_header(cpio, path, &file, NULL, error);

	while (!failed && (count = read(fd, block, sizeof(block))))
		failed = count < 0 ? error_errno(error, "cannot read %s", source) :
				     add_contents(cpio, path, block, (size_t)count, error);
	close(fd);
	return failed;
}
