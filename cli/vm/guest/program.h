/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the files that a program of the host needs in order to run: its libraries, or its
 * interpreter. A file that is no program needs nothing, and is no error.
 */
#ifndef CLI_VM_GUEST_PROGRAM_H
#define CLI_VM_GUEST_PROGRAM_H

#include "shared/lib/strings.h"

/*
 * Adds the loader and the libraries of an ELF file to @paths. A notice names any that is missing. The
 * file need not be trusted: whatever code it gets the loader to run can change nothing.
 */
void program_list_libraries(const char *path, struct strings *paths);

/* The resolved directory of glibc's character sets, or NULL if the program uses none. Free it. */
char *program_character_sets(const char *path, const struct strings *libraries);

/* Whether @path is an ELF file, or an executable script with a "#!" line. */
bool program_is_executable(const char *path);

/* Adds the words after the "#!" of an executable script to @words. */
void program_read_interpreter(const char *path, struct strings *words);

#endif
