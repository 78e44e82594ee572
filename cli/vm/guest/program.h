/* SPDX-License-Identifier: GPL-2.0-only */
/* What a program of the host needs in order to run. Other files need nothing. */
#ifndef CLI_VM_GUEST_PROGRAM_H
#define CLI_VM_GUEST_PROGRAM_H

#include "shared/lib/strings.h"

/* Adds the loader and the libraries of an ELF file to @paths. A notice names any that is missing. */
void program_list_libraries(const char *path, struct strings *paths);

/* The directory of glibc's character sets, if the program uses them; or NULL. The caller frees it. */
char *program_character_sets(const char *path, const struct strings *libraries);

/* Adds the words after the "#!" of an executable script to @words. */
void program_read_interpreter(const char *path, struct strings *words);

#endif
