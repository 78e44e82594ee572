// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/copy.h"

#include <elf.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

#define LOADER	     "/lib64/ld-linux-x86-64.so.2"
#define LOADER_CACHE "/etc/ld.so.cache"

static int add_route(struct cpio *cpio, const char *path);

static int add_link(struct cpio *cpio, const char *path, char target[static PATH_MAX])
{
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return fail_errno("cannot read %s", path);
	target[length] = '\0';
	return cpio_has(cpio, path) ? STATUS_OK : cpio_add_link(cpio, path, target);
}

/* @path has no link before its last name. */
static int add_entry(struct cpio *cpio, const char *path, const struct stat *file)
{
	char target[PATH_MAX];

	if (cpio_has(cpio, path) || !strcmp(path, "/"))
		return STATUS_OK;
	if (S_ISDIR(file->st_mode))
		return cpio_add_directory(cpio, path, file->st_mode & ALLPERMS);
	if (S_ISLNK(file->st_mode))
		return add_link(cpio, path, target);
	return cpio_add_file(cpio, path, path);
}

/* Adds @name of the resolved @directory and, if it is a link, the way to where it leads. */
static int add_step(struct cpio *cpio, const char *directory, const char *name)
{
	char *path = format_text("%s/%s", strcmp(directory, "/") ? directory : "", name);
	char target[PATH_MAX];
	struct stat file;
	int status;

	if (lstat(path, &file)) {
		status = fail_errno("cannot read %s", path);
	} else if (!S_ISLNK(file.st_mode)) {
		status = add_entry(cpio, path, &file);
	} else if (!(status = add_link(cpio, path, target))) {
		char *next = format_text("%s/%s", *target == '/' ? "" : directory, target);

		status = add_route(cpio, next);
		free(next);
	}
	free(path);
	return status;
}

/* The absolute @path must resolve, which rules out a loop of links. */
static int add_route(struct cpio *cpio, const char *path)
{
	char directory[PATH_MAX] = "/";
	struct strings names = { 0 };
	int status = STATUS_OK;

	strings_split(&names, path, "/");
	for (size_t i = 0; !status && i < names.count; i++) {
		const char *name = names.items[i];
		char *next = format_text("%s/%s", directory, name);

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			status = add_step(cpio, directory, name);
		if (!status && !realpath(next, directory))
			status = fail_errno("cannot read %s", next);
		free(next);
	}
	strings_free(&names);
	return status;
}

static bool is_program_or_library(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	bool whole = fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header);

	close(fd);
	return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

/* A line of the loader's list is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static int add_listed_library(struct cpio *cpio, char *line, const char *program)
{
	char *arrow = strstr(line, " => ");
	char *path = arrow ? arrow + strlen(" => ") : line;
	char *address = strrchr(path, '(');
	int status;

	if (arrow && !address)
		notice("%s needs %.*s, which the host lacks", program, (int)(arrow - line), line);
	if (!address || address == path || !strchr(path, '/'))
		return STATUS_OK;

	address[-1] = '\0';
	path = path_absolute(path);
	status = add_route(cpio, path);
	free(path);
	return status;
}

static int add_libraries(struct cpio *cpio, const char *program)
{
	struct strings lines = { 0 };
	int status = STATUS_OK;
	char *list;

	if (!is_program_or_library(program))
		return STATUS_OK;

	/* It fails for a static program, which needs nothing. */
	if (!reported(process_capture((const char *[]){ "ldd", program, NULL }, true, &list,
				      &cause))) {
		strings_split(&lines, list, "\t\n");
		status = add_route(cpio, LOADER) ?: add_route(cpio, LOADER_CACHE);
	}
	for (size_t i = 0; !status && i < lines.count; i++)
		status = add_listed_library(cpio, lines.items[i], program);
	strings_free(&lines);
	free(list);
	return status;
}

static int add_tree_entry(struct cpio *cpio, const FTSENT *entry)
{
	switch (entry->fts_info) {
	case FTS_F:
		return add_entry(cpio, entry->fts_path, entry->fts_statp) ?:
			       add_libraries(cpio, entry->fts_path);
	case FTS_D:
	case FTS_SL:
	case FTS_SLNONE:
		return add_entry(cpio, entry->fts_path, entry->fts_statp);
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		return fail("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
	default:
		/* A socket, pipe or device means nothing in another machine. */
		return STATUS_OK;
	}
}

static int add_tree(struct cpio *cpio, char *root)
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	int status = tree ? STATUS_OK : fail_errno("cannot read %s", root);
	const FTSENT *entry;

	while (!status && (entry = fts_read(tree)))
		status = signals_stop_request() ? STATUS_FAILED : add_tree_entry(cpio, entry);
	if (tree)
		fts_close(tree);
	return status;
}

int copy_from_host(struct cpio *cpio, const char *path)
{
	char *absolute = path_absolute(path);
	char *resolved = realpath(path, NULL);
	int status;

	if (!resolved)
		status = fail_errno("cannot copy '%s'", path);
	else if (!strcmp(resolved, "/") || path_is_under(resolved, "/dev") ||
		 path_is_under(resolved, "/proc") || path_is_under(resolved, "/sys"))
		status = fail("cannot copy %s: the guest has its own /dev, /proc and /sys", path);
	else
		status = add_route(cpio, absolute) ?: add_tree(cpio, resolved);

	free(resolved);
	free(absolute);
	return status;
}
