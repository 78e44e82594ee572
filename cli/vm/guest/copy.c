// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/copy.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/vm/guest/plan.h"
#include "cli/vm/guest/program.h"
#include "shared/lib/path.h"
#include "shared/lib/signals.h"
#include "shared/protocol/plan.h"

/* These interpreters do not even start without a large tree of their own, so none is copied unasked. */
#define NEEDS_ITS_TREE "@(python|pypy|ruby)*"
/* A generous bound on the size of glibc's character sets. */
#define CHARACTER_SETS_SIZE (16 * MIB)

#define LOADER_CACHE "/etc/ld.so.cache"
/* The kernel follows no more. */
#define MAX_NESTED_LINKS 40

struct copier {
	struct cpio *cpio;
	const struct machine *machine;
	/*
	 * The resolved paths of all that has been added. Libraries, interpreters and links are
	 * looked at only after the last tree, which may hold what an earlier tree needs.
	 */
	struct strings directories, links, files;
	struct strings interpreters; /* the names that add_interpreter() has seen */
	char *character_sets; /* glibc's directory of them, if a copied program needs it */
};

static bool belongs_to_guest(const char *path)
{
	return path_is_under(path, "/dev") || path_is_under(path, "/proc") ||
	       path_is_under(path, "/sys");
}

static int add_route(struct cpio *cpio, const char *path, int depth, struct error *error);

/*
 * Opens a path that had no link in it when it was looked at. Another guest may be writing to the
 * tree, and must not get a file from outside it by putting a link there now.
 */
static int open_resolved(const char *path)
{
	struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK,
				.resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

static int read_link(const char *path, char target[static PATH_MAX], struct error *error)
{
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return error_errno(error, "cannot read %s", path);
	target[length] = '\0';
	return 0;
}

/* Adds the file, link or directory @path, and nothing else. Only its last name may be a link. */
static int add_entry(struct cpio *cpio, const char *path, const struct stat *file,
		     struct error *error)
{
	char target[PATH_MAX];

	if (cpio_has(cpio, path) || !strcmp(path, "/"))
		return 0;
	if (S_ISDIR(file->st_mode))
		return cpio_add_node(cpio, path, file, NULL, error);
	if (!S_ISLNK(file->st_mode))
		return cpio_add_open_file(cpio, path, open_resolved(path), path, error);
	if (read_link(path, target, error))
		return -1;
	return cpio_add_node(cpio, path, file, target, error);
}

static int add_link_target(struct cpio *cpio, const char *directory, const char *link, int depth,
			   struct error *error)
{
	char target[PATH_MAX];
	char *path;
	int failed;

	if (depth == MAX_NESTED_LINKS)
		return error_set(error, "cannot copy %s: it is part of a loop of links", link);
	if (read_link(link, target, error))
		return -1;
	path = format_text("%s/%s", *target == '/' ? "" : directory, target);
	failed = add_route(cpio, path, depth + 1, error);
	free(path);
	return failed;
}

/* Adds @name of the resolved @directory if it is a directory, or a link with the route to its target. */
static int add_step(struct cpio *cpio, const char *directory, const char *name, int depth,
		    struct error *error)
{
	char *path = format_text("%s/%s", strcmp(directory, "/") ? directory : "", name);
	struct stat file;
	int failed = 0;

	if (lstat(path, &file))
		failed = error_errno(error, "cannot read %s", path);
	else if (S_ISDIR(file.st_mode) || S_ISLNK(file.st_mode))
		failed = add_entry(cpio, path, &file, error);
	if (!failed && S_ISLNK(file.st_mode))
		failed = add_link_target(cpio, directory, path, depth, error);
	free(path);
	return failed;
}

/*
 * Adds each directory and link that the kernel passes on the way to @path, but no file and no
 * directory's contents. @depth counts the links that have led here.
 */
static int add_route(struct cpio *cpio, const char *path, int depth, struct error *error)
{
	char directory[PATH_MAX] = "/";
	char *absolute = path_absolute(path);
	struct strings names = { 0 };
	int failed = 0;

	strings_split(&names, absolute, "/");
	free(absolute);
	for (size_t i = 0; !failed && i < names.count; i++) {
		const char *name = names.items[i];
		char *next = format_text("%s/%s", directory, name);

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			failed = add_step(cpio, directory, name, depth, error);
		if (!failed && !realpath(next, directory))
			failed = error_errno(error, "cannot read %s", next);
		free(next);
	}
	strings_free(&names);
	return failed;
}

static int add_tree_entry(struct copier *copier, const FTSENT *entry, struct error *error)
{
	switch (entry->fts_info) {
	case FTS_F:
		strings_add(&copier->files, entry->fts_path);
		break;
	case FTS_SL:
	case FTS_SLNONE:
		strings_add(&copier->links, entry->fts_path);
		break;
	case FTS_D:
		strings_add(&copier->directories, entry->fts_path);
		break;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		return error_set(error, "cannot read %s: %s", entry->fts_path,
				 strerror(entry->fts_errno));
	default:
		/* A socket, pipe or device means nothing in another machine. */
		return 0;
	}
	return add_entry(copier->cpio, entry->fts_path, entry->fts_statp, error);
}

/* Adds the route to @path, and the tree at its end. @root is @path with its links resolved. */
static int add_resolved_tree(struct copier *copier, const char *path, char *root,
			     struct error *error)
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	const FTSENT *entry;
	int failed;

	if (!tree)
		return error_errno(error, "cannot copy '%s'", root);
	failed = add_route(copier->cpio, path, 0, error);
	while (!failed && (entry = fts_read(tree)))
		failed = add_tree_entry(copier, entry, error);
	fts_close(tree);
	return failed;
}

/* For a @path that the user has named, whose links are followed. */
static int add_tree(struct copier *copier, const char *path, struct error *error)
{
	char root[PATH_MAX];

	if (!realpath(path, root))
		return error_errno(error, "cannot copy '%s'", path);
	return add_resolved_tree(copier, path, root, error);
}

/*
 * A link in a tree brings nothing along: whoever wrote the tree could name any file of the host.
 * If the link's target is in the guest anyway, the directories and links on the way there are added.
 */
static int connect_link(struct copier *copier, const char *link, struct error *error)
{
	char target[PATH_MAX], resolved[PATH_MAX];
	struct stat file;

	if (read_link(link, target, error))
		return -1;
	/* The guest lacks nothing if the link dangles on the host too, or leads into a mount of the guest. */
	if (belongs_to_guest(target) || !realpath(link, resolved) || stat(resolved, &file) ||
	    belongs_to_guest(resolved) || plan_shares_path(&copier->machine->vm, resolved))
		return 0;
	/* The archive also has directories that are only on the way to a file, and lack their contents. */
	if (S_ISDIR(file.st_mode) ? strings_contain(&copier->directories, resolved) :
				    cpio_has(copier->cpio, resolved))
		return add_route(copier->cpio, link, 0, error);

	notice("the link %s leads to %s, which is not copied unless --copy names it", link,
	       resolved);
	return 0;
}

/*
 * Adds a library or an interpreter, and the route to it. A file in a tree has named @path, so it could
 * be any file of the host. That is why the very file that is opened must prove to be a program.
 */
static int add_program(struct cpio *cpio, const char *path, char resolved[static PATH_MAX],
		       struct error *error)
{
	char opened[sizeof("/proc/self/fd/2147483647")];
	int fd;

	if (add_route(cpio, path, 0, error))
		return -1;
	if (!realpath(path, resolved))
		return error_errno(error, "cannot read %s", path);
	if (cpio_has(cpio, resolved))
		return 0;

	fd = open_resolved(resolved);
	snprintf(opened, sizeof(opened), "/proc/self/fd/%d", fd);
	if (fd < 0 || program_is_executable(opened))
		return cpio_add_open_file(cpio, resolved, fd, resolved, error);
	close(fd);
	return error_set(error, "%s changed while it was being copied", path);
}

static int add_loader_cache(struct cpio *cpio, struct error *error)
{
	if (cpio_has(cpio, LOADER_CACHE))
		return 0;
	return add_route(cpio, "/etc", 0, error) ?:
		       cpio_add_file(cpio, LOADER_CACHE, LOADER_CACHE, error);
}

/* A shell imports iconv() but hardly uses it, so an interpreter gets no character sets. */
static int add_libraries(struct copier *copier, const char *program, bool is_interpreter,
			 struct error *error)
{
	struct strings libraries = { 0 };
	char resolved[PATH_MAX];
	int failed = 0;

	program_list_libraries(program, &libraries);
	for (size_t i = 0; !failed && i < libraries.count; i++)
		failed = add_program(copier->cpio, libraries.items[i], resolved, error);
	if (!failed && libraries.count)
		failed = add_loader_cache(copier->cpio, error);
	if (!is_interpreter && !copier->character_sets)
		copier->character_sets = program_character_sets(program, &libraries);
	strings_free(&libraries);
	return failed;
}

static const char *guest_search_path(const struct machine *machine)
{
	for (size_t i = machine->variables.count; i--;)
		if (!strncmp(machine->variables.items[i], "PATH=", strlen("PATH=")))
			return machine->variables.items[i] + strlen("PATH=");
	return GUEST_PATH;
}

/* @name is a path, or else a name that "env" looks up in the guest's PATH. */
static int add_interpreter(struct copier *copier, const char *script, const char *name,
			   struct error *error)
{
	char resolved[PATH_MAX];
	int failed = 0;
	char *path;

	if (strings_contain(&copier->interpreters, name))
		return 0;
	strings_add(&copier->interpreters, name);
	path = path_search(name, guest_search_path(copier->machine), X_OK);

	if (strchr(name, '\r'))
		notice("%s cannot run: its first line ends in a carriage return", script);
	else if (!path || !realpath(path, resolved))
		notice("%s needs %s, which the host lacks%s", script, name,
		       strchr(name, '/') ? "" : " in the guest's PATH");
	else if (text_matches(basename(resolved), NEEDS_ITS_TREE) &&
		 !cpio_has(copier->cpio, resolved) &&
		 !plan_shares_path(&copier->machine->vm, resolved))
		notice("%s needs %s, which is not copied; --root / has it, with its library",
		       script, name);
	else if (!program_is_executable(resolved))
		notice("%s needs %s, which is not copied because it is no program", script, name);
	else if (add_program(copier->cpio, path, resolved, error))
		failed = -1;
	else
		strings_add(&copier->files, resolved);
	free(path);
	return failed;
}

static int add_interpreters(struct copier *copier, const char *script, struct error *error)
{
	struct strings words = { 0 };
	bool through_env;
	int failed;

	program_read_interpreter(script, &words);
	if (!words.count)
		return 0;
	failed = add_interpreter(copier, script, words.items[0], error);
	through_env = !strcmp(basename(words.items[0]), "env");

	for (size_t i = 1; !failed && through_env && i < words.count; i++) {
		const char *word = words.items[i];

		if (*word == '-') {
			/* BusyBox's env lacks options such as -S. */
			failed = add_tree(copier, "/usr/bin/env", error);
		} else if (!strchr(word, '=')) {
			failed = add_interpreter(copier, script, word, error);
			break;
		}
	}
	strings_free(&words);
	return failed;
}

/* Adds the libraries and interpreters of all files. Each interpreter joins the list, and gets its own. */
static int add_dependencies(struct copier *copier, struct error *error)
{
	size_t first_interpreter = copier->files.count;

	/* BusyBox provides these three. */
	strings_append(&copier->interpreters, "/bin/sh", "sh", "/usr/bin/env");
	for (size_t i = 0; i < copier->files.count; i++) {
		const char *file = copier->files.items[i];

		if (signals_stop_request())
			return error_silent(error, STATUS_FAILED);
		if (add_libraries(copier, file, i >= first_interpreter, error))
			return -1;
		/* The user's initrd may have interpreters, which the host's would replace. */
		if (!copier->machine->initrd && add_interpreters(copier, file, error))
			return -1;
	}
	return 0;
}

static int complete_trees(struct copier *copier, struct error *error)
{
	if (add_dependencies(copier, error))
		return -1;
	for (size_t i = 0; i < copier->links.count; i++)
		if (connect_link(copier, copier->links.items[i], error))
			return -1;
	/* Most programs run without character sets, so these are left out where memory is short. */
	if (copier->character_sets && cpio_has_room(copier->cpio, CHARACTER_SETS_SIZE))
		return add_resolved_tree(copier, copier->character_sets, copier->character_sets,
					 error);
	return 0;
}

int copy_check(const char *path, struct error *error)
{
	char resolved[PATH_MAX];
	struct stat file;

	if (!realpath(path, resolved) || stat(resolved, &file))
		return error_errno(error, "cannot copy '%s'", path);
	if (!strcmp(resolved, "/") || belongs_to_guest(resolved) || belongs_to_guest(path))
		return error_set(
			error, "cannot copy %s: the guest has its own /dev, /proc and /sys", path);
	if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))
		return error_set(error, "cannot copy %s: it is not a regular file or a directory",
				 path);
	return 0;
}

int copy_from_host(struct cpio *cpio, const struct machine *machine, const struct strings *more,
		   struct error *error)
{
	struct copier copier = { .cpio = cpio, .machine = machine };
	int failed = 0;

	for (size_t i = 0; !failed && i < machine->copies.count; i++)
		failed = add_tree(&copier, machine->copies.items[i], error);
	for (size_t i = 0; !failed && i < more->count; i++)
		failed = add_tree(&copier, more->items[i], error);
	/* A root has libraries and programs of its own, and the host's must not replace them. */
	if (!failed && !machine->root)
		failed = complete_trees(&copier, error);

	strings_free(&copier.directories);
	strings_free(&copier.links);
	strings_free(&copier.files);
	strings_free(&copier.interpreters);
	free(copier.character_sets);
	return failed;
}
