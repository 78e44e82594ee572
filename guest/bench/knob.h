/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and writing the kernel's small files in /proc and /sys. */
#ifndef GUEST_BENCH_KNOB_H
#define GUEST_BENCH_KNOB_H

#include <stddef.h>
#include <stdint.h>

#include "shared/lib/error.h"
#include "shared/protocol/knobs.h"

/* -1 if there is no such file. */
int64_t knob_number(const char *path);
int knob_write(const char *path, const char *text, struct error *error);
int knob_set(const char *path, int64_t value, struct error *error);

/*
 * For a file of statistics: the sum of the numbers that start @skip bytes after @label, over all
 * lines that have @label. Within a line, each number weighs @ratio times as much as the one before.
 */
int64_t knob_sum(const char *path, const char *label, size_t skip, int64_t ratio);

/* For tracefs and debugfs: the root of a mount that no one else sees, or -1 with errno. */
int mount_privately(const char *type);

#endif
