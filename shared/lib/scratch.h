/* SPDX-License-Identifier: GPL-2.0-only */
/* Private directories for the temporary files of one run. */
#ifndef SHARED_LIB_SCRATCH_H
#define SHARED_LIB_SCRATCH_H

struct error;

/* Makes a private directory in TMPDIR or /tmp. Returns its absolute path, or NULL. */
char *scratch_create(struct error *error);
/* Removes @directory with its contents, and frees the string. NULL is allowed. */
void scratch_remove(char *directory);

#endif
