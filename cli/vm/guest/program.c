// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/binfmts.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/process.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"

static bool is_program_or_library(const char *path)
{
	Elf64_Ehdr header = { 0 };

	file_read_start(path, &header, sizeof(header));
	return !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

/* A line of the loader's list is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void take_listed_library(char *line, const char *program, struct strings *paths)
{
	char *arrow = strstr(line, " => ");
	char *path = arrow ? arrow + strlen(" => ") : line;
	char *address = strrchr(path, '(');

	if (arrow && !address)
		notice("%s needs %.*s, which the host lacks", program, (int)(arrow - line), line);
	if (!address || address == path || !strchr(path, '/'))
		return;
	address[-1] = '\0';
	/* The name of a library may hold a newline, and so pass for a line that names any file. */
	if (is_program_or_library(path))
		strings_add(paths, path);
}

/* glibc opens some files only as the program runs, so the loader does not list them. */
static char *find_beside_libc(const struct strings *libraries, const char *name)
{
	for (size_t i = 0; i < libraries->count; i++) {
		const char *library = libraries->items[i], *base = basename(library);
		char *path;

		if (strcmp(base, "libc.so.6") != 0)
			continue;
		path = format_text("%.*s%s", (int)(base - library), library, name);
		if (!access(path, R_OK))
			return path;
		free(path);
	}
	return NULL;
}

/* What the shell and the loader need to list libraries, for x86-64 and i386. */
static const char harmless_calls[] =
	"access arch_prctl brk clone close dup2 execve exit_group faccessat2 fstat futex getcwd "
	"getegid geteuid getgid getpgrp getpid getppid getrandom getuid lseek mmap mmap2 mprotect "
	"munmap newfstatat pipe2 pread64 read readlink rt_sigaction rt_sigprocmask rt_sigreturn "
	"set_thread_area set_tid_address statx uname wait4 write writev";

/*
 * ldd has the loader open the program, and the loader runs any audit library that the program names.
 * A guest may have written both. So ldd may read files and print, and all else fails with EPERM.
 */
static int allow_only_reading(void)
{
	scmp_filter_ctx filter = checked(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
	struct strings names = { 0 };
	int failed =
		close_range(STDERR_FILENO + 1, ~0U, 0) || seccomp_arch_add(filter, SCMP_ARCH_X86);

	strings_split(&names, harmless_calls, " ");
	for (size_t i = 0; i < names.count; i++)
		failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					   seccomp_syscall_resolve_name(names.items[i]), 0);
	failed |= seccomp_rule_add(
		filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
		SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	/* Later commands of fcntl() can have signals sent to other processes. */
	failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
				   SCMP_A1(SCMP_CMP_LE, F_GETFL));
	strings_free(&names);
	return failed || seccomp_load(filter);
}

void program_list_libraries(const char *path, struct strings *paths)
{
	struct strings lines = { 0 };
	struct error ignored;
	char *list, *unwinder;

	if (!is_program_or_library(path))
		return;

	/* ldd fails for a static program, which needs nothing. */
	if (!process_capture_confined((const char *[]){ "ldd", path, NULL }, allow_only_reading,
				      &list, &ignored)) {
		strings_split(&lines, list, "\t\n");
		strings_add(paths, LOADER);
	}
	for (size_t i = 0; i < lines.count; i++)
		take_listed_library(lines.items[i], path, paths);

	/* glibc loads the unwinder for pthread_exit(), pthread_cancel() and backtrace(). */
	unwinder = find_beside_libc(paths, "libgcc_s.so.1");
	if (unwinder && is_program_or_library(unwinder))
		strings_add_once(paths, unwinder);
	free(unwinder);
	strings_free(&lines);
	free(list);
}

static bool names_symbol(const char *path, const char *symbol)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool found;

	close(fd);
	if (data == MAP_FAILED)
		return false;
	found = memmem(data, size, symbol, strlen(symbol) + 1);
	munmap(data, size);
	return found;
}

char *program_character_sets(const char *path, const struct strings *libraries)
{
	char *directory, *resolved;

	if (!libraries->count || !names_symbol(path, "iconv_open"))
		return NULL;
	directory = find_beside_libc(libraries, "gconv");
	resolved = directory ? realpath(directory, NULL) : NULL;
	free(directory);
	/* A copied tree may bring its own libc, and a link of this name that leads anywhere. */
	if (resolved && !strcmp(basename(resolved), "gconv"))
		return resolved;
	free(resolved);
	return NULL;
}

bool program_is_executable(const char *path)
{
	struct strings words = { 0 };
	bool is_script;

	program_read_interpreter(path, &words);
	is_script = words.count;
	strings_free(&words);
	return is_script || is_program_or_library(path);
}

void program_read_interpreter(const char *path, struct strings *words)
{
	char line[BINPRM_BUF_SIZE + 1] = "";
	struct stat file;

	if (stat(path, &file) || !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return;
	file_read_start(path, line, BINPRM_BUF_SIZE);
	line[strcspn(line, "\n")] = '\0';
	if (!strncmp(line, "#!", 2))
		strings_split(words, line + 2, " \t");
}
