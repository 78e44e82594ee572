// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/strings.h"

/* The longest chain of interpreters that the kernel follows. */
#define MAX_INTERPRETERS 5

#define HINT "(--root / or --copy brings programs from the host)"

static char *read_loader(int fd)
{
	char path[PATH_MAX] = "";
	Elf64_Ehdr file;
	Elf64_Phdr segment;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    file.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(file.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_INTERP &&
		    pread(fd, path, sizeof(path) - 1, (off_t)segment.p_offset) > 0)
			return checked(strdup(path));
	return NULL;
}

/* The interpreter of a script, or the loader of an ELF file; NULL if @path has neither. */
static char *read_interpreter(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[256] = "";
	char *interpreter = NULL;

	if (fd < 0)
		return NULL;
	if (read(fd, start, sizeof(start) - 1) > 2 && !strncmp(start, "#!", 2)) {
		const char *name = start + 2 + strspn(start + 2, " \t");

		interpreter = checked(strndup(name, strcspn(name, " \t\n")));
	} else if (!memcmp(start, ELFMAG, SELFMAG)) {
		interpreter = read_loader(fd);
	}
	close(fd);
	return interpreter;
}

/* The kernel also gives ENOENT for a program that exists, if its interpreter does not. */
static void blame_interpreter(const char *program, struct error *error)
{
	char *path = read_interpreter(program);

	for (int depth = 0; path && file_is_regular(path) && depth < MAX_INTERPRETERS; depth++) {
		char *interpreter = read_interpreter(path);

		free(path);
		path = interpreter;
	}
	if (path && strchr(path, '\r'))
		error_status(
			error, STATUS_NOT_FOUND,
			"its interpreter's name ends in a carriage return, as lines do on Windows");
	else
		error_status(error, STATUS_NOT_FOUND, "its interpreter%s%s is missing " HINT,
			     path ? " " : "", path ?: "");
	free(path);
}

int program_execute(char *const *argv, struct error *error)
{
	char *path;
	int cause;

	execvp(argv[0], argv);
	cause = errno;
	path = path_search(argv[0], getenv("PATH") ?: "", F_OK);

	/* A directory of PATH that this user may not search turns ENOENT into EACCES. */
	if (cause == EACCES && !strchr(argv[0], '/') && (!path || !access(path, X_OK)))
		cause = ENOENT;
	if (cause != ENOENT)
		error_status(error, STATUS_CANNOT_RUN, "%s", strerror(cause));
	else if (path)
		blame_interpreter(path, error);
	else
		error_status(error, STATUS_NOT_FOUND, "%s " HINT, strerror(cause));
	free(path);
	return error_prefix(error, "cannot run %s in the guest", argv[0]);
}
