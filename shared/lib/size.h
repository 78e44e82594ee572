/* SPDX-License-Identifier: GPL-2.0-only */
/* Sizes, as people type and read them. */
#ifndef SHARED_LIB_SIZE_H
#define SHARED_LIB_SIZE_H

#include <stdint.h>

struct error;

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* @unit is a power of two. */
static inline uint64_t size_round_up(uint64_t size, uint64_t unit)
{
	return (size + unit - 1) & ~(unit - 1);
}

/*
 * Takes 4G, 4g, 4GB, 4Gi, 4GiB, "4 GiB", 4096M and 1.5G. Units are B, K, M, G and T,
 * all powers of 1024, and a bare number is MiB. Zero is refused.
 */
int size_parse(const char *text, uint64_t *bytes, struct error *error);

struct size_text {
	char text[32];
};

/* Writes a size exactly, in the largest unit that divides it: printf("%s", size_format(bytes).text). */
struct size_text size_format(uint64_t bytes);

#endif
