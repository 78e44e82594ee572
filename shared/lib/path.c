// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/path.h"

#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"

char *path_of_part(const char *name)
{
	char self[PATH_MAX] = "";

	/* The kernel has resolved this link. realpath() would fail if the user may not search a parent. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(STATUS_FAILED, "cannot read /proc/self/exe");
	return format_text("%s/%s", dirname(self), name);
}

int path_require_part(const char *name, struct error *error)
{
	char *path = path_of_part(name);
	int failed = access(path, F_OK);

	if (failed)
		error_set(error, "to boot guests, install the package pvflush: %s is missing",
			  path);
	free(path);
	return failed;
}

void strings_add_part(struct strings *argv, const char *name)
{
	char *path = path_of_part(name);

	strings_add(argv, path);
	free(path);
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

	if (!strcmp(directory, "/"))
		return *path == '/';
	return !strncmp(path, directory, length) && (path[length] == '/' || !path[length]);
}

char *path_search(const char *name, const char *search_path, int rights)
{
	struct strings directories = { 0 };
	char *found = NULL;

	if (strchr(name, '/'))
		return file_is_regular(name) ? checked(strdup(name)) : NULL;
	strings_split(&directories, search_path, ":");
	for (size_t i = 0; !found && i < directories.count; i++) {
		char *path = format_text("%s/%s", directories.items[i], name);

		if (file_is_regular(path) && !access(path, rights))
			found = path;
		else
			free(path);
	}
	strings_free(&directories);
	return found;
}
