/* SPDX-License-Identifier: GPL-2.0-only */
/* Private directories for the temporary files of one run. */
#ifndef SHARED_LIB_SCRATCH_H
#define SHARED_LIB_SCRATCH_H

struct error;

/* A new private directory. */
char *scratch_create(struct error *error);
/* Also frees @directory. */
void scratch_remove(char *directory);

#endif
