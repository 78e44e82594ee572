/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding and comparing paths. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_PATH_H
#define SHARED_LIB_PATH_H

#include <stdbool.h>

struct strings;

/* A part of pvflush, such as "pvflush-vmm": they all lie beside the real executable. */
char *path_of_part(const char *name);
void strings_add_part(struct strings *argv, const char *name);
/* Links are not resolved. */
char *path_absolute(const char *path);
bool path_is_under(const char *path, const char *directory);
/* The regular file that a shell takes @name for, or NULL. @rights are as for access(). */
char *path_search(const char *name, const char *search_path, int rights);

#endif
