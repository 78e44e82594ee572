/* SPDX-License-Identifier: GPL-2.0-only */
/* Option values as people type them. Each returns an exit status, and names @option in a refusal. */
#ifndef SHARED_LIB_VALUES_H
#define SHARED_LIB_VALUES_H

#include <stdint.h>

int value_count(const char *option, const char *text, uint32_t least, uint32_t most,
		uint32_t *count);

/* As for timeout(1): "90", "1.5m", "2h". Zero stands for no limit. */
int value_seconds(const char *option, const char *text, double *seconds);

/* "4G", "4GiB", "1.5g"; a bare number is MiB. */
int value_size(const char *option, const char *text, uint64_t *bytes);

/* *@index is the place of @text, in any case, in the NULL-ended @choices. */
int value_choice(const char *option, const char *text, const char *const *choices,
		 unsigned int *index);

#endif
