/* SPDX-License-Identifier: GPL-2.0-only */
/* Files and paths. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_FILES_H
#define SHARED_LIB_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* A part of pvflush, such as "pvflush-vmm": they all lie beside the real executable. */
char *path_of_part(const char *name);
/* Links are not resolved. */
char *path_absolute(const char *path);
bool path_is_under(const char *path, const char *directory);

/* All that @fd yields, with a NUL added; NULL with errno on failure. @size may be NULL. */
char *read_all(int fd, size_t *size);
char *read_file(const char *path, size_t *size);
/* Without the newline. */
char *read_first_line(const char *path);

/* These return an exit status. */

/* Finds out before long work that its result can be saved. Existing contents are kept. */
int output_check(const char *path);
/* A regular file is replaced whole or not at all. */
int output_write(const char *path, const void *data, size_t size);

/* A new private directory, or NULL after a message. */
char *scratch_create(void);
/* Also frees @directory. */
void scratch_remove(char *directory);

#endif
