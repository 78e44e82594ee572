/* SPDX-License-Identifier: GPL-2.0-only */
/* Executes a program, and explains in plain words why that failed. */
#ifndef GUEST_INIT_PROGRAM_H
#define GUEST_INIT_PROGRAM_H

#include "shared/lib/error.h"

/* As execvp(). A failure has a shell's status, and names the file that is really missing. */
int program_execute(char *const *argv, struct error *error);

#endif
