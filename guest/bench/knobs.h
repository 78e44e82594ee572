/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's files that the workloads read and write. Failures are recorded with failure(). */
#ifndef GUEST_BENCH_KNOBS_H
#define GUEST_BENCH_KNOBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/abi/knobs.h"

bool driver_is_loaded(void);

/* The first line, or NULL. */
const char *knob_text(const char *path, char *text, size_t size);
/* -1 on failure. */
int64_t knob_number(const char *path);

int knob_write(const char *path, const char *text);
int knob_write_number(const char *path, int64_t value);

#endif
