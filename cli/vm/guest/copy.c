// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/copy.h"

#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/vm/guest/plan.h"
#include "cli/vm/guest/program.h"
#include "shared/lib/path.h"
#include "shared/lib/signals.h"
#include "shared/protocol/plan.h"

/* Interpreters that do not even start without a large tree of their own. */
#define NEEDS_ITS_TREE "@(python|pypy|ruby)*"
/* Generously. */
#define CHARACTER_SETS_SIZE (16 * MIB)
/* For the directories on the way to a file, and for the plan, which follows the copies. */
#define RESERVE (2 * MIB)

struct copier {
	struct cpio *cpio;
	const struct machine *machine;
	/* What the trees hold. Its needs come last, when it is known what else the user has brought. */
	struct strings directories, links, files;
	struct strings interpreters; /* that have been dealt with */
	char *character_sets;
	bool follows_links; /* all that the given files need has been added */
};

static bool belongs_to_guest(const char *path)
{
	return path_is_under(path, "/dev") || path_is_under(path, "/proc") ||
	       path_is_under(path, "/sys");
}

static int add_route(struct cpio *cpio, const char *path, struct error *error);

static int read_link(const char *path, char target[static PATH_MAX], struct error *error)
{
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return error_errno(error, "cannot read %s", path);
	target[length] = '\0';
	return 0;
}

/* @path has no link before its last name. */
static int add_entry(struct cpio *cpio, const char *path, const struct stat *file,
		     struct error *error)
{
	char target[PATH_MAX];

	if (cpio_has(cpio, path) || !strcmp(path, "/"))
		return 0;
	if (S_ISDIR(file->st_mode))
		return cpio_add_node(cpio, path, file, NULL, error);
	if (S_ISLNK(file->st_mode))
		return read_link(path, target, error) ?:
			       cpio_add_node(cpio, path, file, target, error);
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
	} else if (!(failed = add_entry(cpio, path, &file, error) ?:
								    read_link(path, target, error))) {
		char *next = format_text("%s/%s", *target == '/' ? "" : directory, target);

		failed = add_route(cpio, next, error);
		free(next);
	}
	free(path);
	return failed;
}

/* @path must resolve, which rules out a loop of links. */
static int add_route(struct cpio *cpio, const char *path, struct error *error)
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
			failed = add_step(cpio, directory, name, error);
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

static int add_tree(struct copier *copier, const char *path, struct error *error)
{
	char *root = realpath(path, NULL);
	FTS *tree =
		root ? fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;
	int failed = tree ? add_route(copier->cpio, path, error) :
			    error_errno(error, "cannot copy '%s'", path);
	const FTSENT *entry;

	while (!failed && (entry = fts_read(tree)))
		failed = add_tree_entry(copier, entry, error);
	if (tree)
		fts_close(tree);
	free(root);
	return failed;
}

/* The user gave only the link, so what it brings is left out before the guest would be refused. */
static bool is_left_out(const struct copier *copier, const char *user, const char *path)
{
	char resolved[PATH_MAX];
	struct stat file;

	if (!copier->follows_links || !realpath(path, resolved) || stat(resolved, &file) ||
	    cpio_has(copier->cpio, resolved) ||
	    cpio_has_room(copier->cpio, (uint64_t)file.st_size + RESERVE))
		return false;
	notice("%s needs %s, which is not copied for lack of memory", user, resolved);
	return true;
}

/* A directory may be anything up to the whole host, so the user has to ask for that. */
static int follow_link(struct copier *copier, const char *link, struct error *error)
{
	char target[PATH_MAX], resolved[PATH_MAX];
	struct stat file;

	/* One that leads nowhere does the same in the guest. */
	if (read_link(link, target, error) || belongs_to_guest(target) ||
	    !realpath(link, resolved) || stat(resolved, &file) || belongs_to_guest(resolved) ||
	    plan_shares_path(&copier->machine->vm, resolved))
		return 0;
	/* A directory that is only on the way to something else lacks its contents. */
	if (S_ISDIR(file.st_mode) ? strings_contain(&copier->directories, resolved) :
				    cpio_has(copier->cpio, resolved))
		return add_route(copier->cpio, link, error);
	if (S_ISREG(file.st_mode) && !access(resolved, R_OK))
		return is_left_out(copier, link, link) ? 0 : add_tree(copier, link, error);

	notice("%s leads to %s, which is not copied", link, resolved);
	return 0;
}

/* Shells use iconv() for next to nothing, so only a program that was @given gets character sets. */
static int add_libraries(struct copier *copier, const char *program, bool given,
			 struct error *error)
{
	struct strings libraries = { 0 };
	int failed = 0;

	program_list_libraries(program, &libraries);
	for (size_t i = 0; !failed && i < libraries.count; i++)
		if (!is_left_out(copier, program, libraries.items[i]))
			failed = add_route(copier->cpio, libraries.items[i], error);
	if (given && !copier->character_sets)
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

/* @name is a path, or else a name for "env" to look up. */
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
	else if (!is_left_out(copier, script, path))
		failed = add_tree(copier, path, error);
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
			/* BusyBox's env has no -S. */
			failed = add_tree(copier, "/usr/bin/env", error);
		} else if (!strchr(word, '=')) {
			failed = add_interpreter(copier, script, word, error);
			break;
		}
	}
	strings_free(&words);
	return failed;
}

/* Of the files from @first on. Their list grows by the interpreters, which have needs too. */
static int add_needs_from(struct copier *copier, size_t first, struct error *error)
{
	size_t given = copier->files.count;
	int failed = 0;

	for (size_t i = first; !failed && i < copier->files.count; i++) {
		failed = signals_stop_request() ?
				 error_silent(error, STATUS_FAILED) :
				 add_libraries(copier, copier->files.items[i], i < given, error);
		/* The user's initrd may have interpreters, which ours would replace. */
		if (!failed && !copier->machine->initrd)
			failed = add_interpreters(copier, copier->files.items[i], error);
	}
	return failed;
}

/* First what the guest cannot do without, then what fits. */
static int add_needs(struct copier *copier, struct error *error)
{
	int failed;

	/* These are BusyBox's. */
	strings_append(&copier->interpreters, "/bin/sh", "sh", "/usr/bin/env");
	failed = add_needs_from(copier, 0, error);

	copier->follows_links = true;
	for (size_t i = 0; !failed && i < copier->links.count; i++) {
		size_t first = copier->files.count;

		failed = follow_link(copier, copier->links.items[i], error) ?:
				 add_needs_from(copier, first, error);
	}
	if (!failed && copier->character_sets && cpio_has_room(copier->cpio, CHARACTER_SETS_SIZE))
		failed = add_tree(copier, copier->character_sets, error);
	return failed;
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
		failed = add_needs(&copier, error);

	strings_free(&copier.directories);
	strings_free(&copier.links);
	strings_free(&copier.files);
	strings_free(&copier.interpreters);
	free(copier.character_sets);
	return failed;
}
