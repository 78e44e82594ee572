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

#include "shared/lib/process.h"
#include "shared/lib/signals.h"

#define LOADER	     "/lib64/ld-linux-x86-64.so.2"
#define LOADER_CACHE "/etc/ld.so.cache"

static int add_route(struct cpio *cpio, const char *path, struct error *error);

static int add_link(struct cpio *cpio, const char *path, char target[static PATH_MAX],
		    struct error *error)
{
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return error_errno(error, "cannot read %s", path);
	target[length] = '\0';
	return cpio_has(cpio, path) ? 0 : cpio_add_link(cpio, path, target, error);
}

/* @path has no link before its last name. */
static int add_entry(struct cpio *cpio, const char *path, const struct stat *file,
		     struct error *error)
{
	char target[PATH_MAX];

	if (cpio_has(cpio, path) || !strcmp(path, "/"))
		return 0;
	if (S_ISDIR(file->st_mode))
		return cpio_add_directory(cpio, path, file->st_mode & ALLPERMS, error);
	if (S_ISLNK(file->st_mode))
		return add_link(cpio, path, target, error);
	return cpio_add_file(cpio, path, path, error);
}

/* Adds @name of the resolved @directory and, if it is a link, the way to where it leads. */
static int add_step(struct cpio *cpio, const char *directory, const char *name, struct error *error)
{
	char *path = format_text("%s/%s", strcmp(directory, "/") ? directory : "", name);
	char target[PATH_MAX];
	struct stat file;
	int failed;

	if (lstat(path, &file)) {
		failed = error_errno(error, "cannot read %s", path);
	} else if (!S_ISLNK(file.st_mode)) {
		failed = add_entry(cpio, path, &file, error);
	} else if (!(failed = add_link(cpio, path, target, error))) {
		char *next = format_text("%s/%s", *target == '/' ? "" : directory, target);

		failed = add_route(cpio, next, error);
		free(next);
	}
	free(path);
	return failed;
}

/* The absolute @path must resolve, which rules out a loop of links. */
static int add_route(struct cpio *cpio, const char *path, struct error *error)
{
	char directory[PATH_MAX] = "/";
	struct strings names = { 0 };
	int failed = 0;

	strings_split(&names, path, "/");
	for (size_t i = 0; !failed && i < names.count; i++) {
		const char *name = names.items[i];
		char *next = format_text("%s/%s", directory, name);

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			failed = add_step(cpio, directory, name, error);
		if (!failed && !realpath(next, directory))
			failed = error_errno(error, "cannot read %s", next);
		free(next);
	}
	strings_free(&names);
	return failed;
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
static int add_listed_library(struct cpio *cpio, char *line, const char *program,
			      struct error *error)
{
	char *arrow = strstr(line, " => ");
	char *path = arrow ? arrow + strlen(" => ") : line;
	char *address = strrchr(path, '(');
	int failed;

	if (arrow && !address)
		notice("%s needs %.*s, which the host lacks", program, (int)(arrow - line), line);
	if (!address || address == path || !strchr(path, '/'))
		return 0;

	address[-1] = '\0';
	path = path_absolute(path);
	failed = add_route(cpio, path, error);
	free(path);
	return failed;
}

static int add_libraries(struct cpio *cpio, const char *program, struct error *error)
{
	struct strings lines = { 0 };
	int failed = 0;
	char *list;

	if (!is_program_or_library(program))
		return 0;

	/* It fails for a static program, which needs nothing. */
	if (!process_capture((const char *[]){ "ldd", program, NULL }, true, &list, error)) {
		strings_split(&lines, list, "\t\n");
		failed = add_route(cpio, LOADER, error) ?: add_route(cpio, LOADER_CACHE, error);
	}
	for (size_t i = 0; !failed && i < lines.count; i++)
		failed = add_listed_library(cpio, lines.items[i], program, error);
	strings_free(&lines);
	free(list);
	return failed;
}

static int add_tree_entry(struct cpio *cpio, const FTSENT *entry, struct error *error)
{
	switch (entry->fts_info) {
	case FTS_F:
		return add_entry(cpio, entry->fts_path, entry->fts_statp, error) ?:
			       add_libraries(cpio, entry->fts_path, error);
	case FTS_D:
	case FTS_SL:
	case FTS_SLNONE:
		return add_entry(cpio, entry->fts_path, entry->fts_statp, error);
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		return error_set(error, "cannot read %s: %s", entry->fts_path,
				 strerror(entry->fts_errno));
	default:
		/* A socket, pipe or device means nothing in another machine. */
		return 0;
	}
}

static int add_tree(struct cpio *cpio, char *root, struct error *error)
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	int failed = tree ? 0 : error_errno(error, "cannot read %s", root);
	const FTSENT *entry;

	while (!failed && (entry = fts_read(tree)))
		failed = signals_stop_request() ? error_silent(error, STATUS_FAILED) :
						  add_tree_entry(cpio, entry, error);
	if (tree)
		fts_close(tree);
	return failed;
}

int copy_from_host(struct cpio *cpio, const char *path, struct error *error)
{
	char *absolute = path_absolute(path);
	char *resolved = realpath(path, NULL);
	int failed;

	if (!resolved)
		failed = error_errno(error, "cannot copy '%s'", path);
	else if (!strcmp(resolved, "/") || path_is_under(resolved, "/dev") ||
		 path_is_under(resolved, "/proc") || path_is_under(resolved, "/sys"))
		failed = error_set(
			error, "cannot copy %s: the guest has its own /dev, /proc and /sys", path);
	else
		failed = add_route(cpio, absolute, error) ?: add_tree(cpio, resolved, error);

	free(resolved);
	free(absolute);
	return failed;
}
