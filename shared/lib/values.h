/* SPDX-License-Identifier: GPL-2.0-only */
/* Option values as people type them. A refusal is an error of usage that names @option. */
#ifndef SHARED_LIB_VALUES_H
#define SHARED_LIB_VALUES_H

#include <stdint.h>

#include "shared/lib/error.h"

int value_count(const char *option, const char *text, uint32_t least, uint32_t most,
		uint32_t *count, struct error *error);

/* As for timeout(1): "90", "1.5m", "2h". Zero stands for no limit. */
int value_seconds(const char *option, const char *text, double *seconds, struct error *error);

/* "4G", "4GiB", "1.5g"; a bare number is MiB. */
int value_size(const char *option, const char *text, uint64_t *bytes, struct error *error);

/* *@index is the place of @text, in any case, in the NULL-ended @choices. */
int value_choice(const char *option, const char *text, const char *const *choices,
		 unsigned int *index, struct error *error);

#endif
