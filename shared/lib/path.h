/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding and comparing paths. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_PATH_H
#define SHARED_LIB_PATH_H

#include <stdbool.h>

struct error;
struct strings;

/* The path of a part of pvflush, such as "pvflush-vmm". All parts lie beside the running executable. */
char *path_of_part(const char *name);
/* For a part that the package pvflush-tools lacks: fails, and names the package, if it is missing. */
int path_require_part(const char *name, struct error *error);
/* Adds path_of_part(@name) to @argv. */
void strings_add_part(struct strings *argv, const char *name);
/* Puts the working directory before a relative @path. Links are not resolved. */
char *path_absolute(const char *path);
/* Whether @path is @directory or lies below it. Only the texts are compared. */
bool path_is_under(const char *path, const char *directory);
/* The regular file that a shell would run for @name, or NULL. @rights are as for access(). */
char *path_search(const char *name, const char *search_path, int rights);

#endif
