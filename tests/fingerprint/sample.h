/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tiny kernel image, made to order: an ELF file with kallsyms tables, a static branch, an
 * alternative, and one function of interest, "subject". A zeroed recipe gives the usual one.
 */
#ifndef TESTS_FINGERPRINT_SAMPLE_H
#define TESTS_FINGERPRINT_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLE_BUILD_ID "000102030405060708090a0b0c0d0e0f10111213"

enum sample_layout {
	LIKE_6_12,
	LIKE_6_1_0,
	LIKE_6_1,
	LIKE_6_18,
	LIKE_7_3
};

struct recipe {
	/* These leave the subject's meaning alone. */
	enum sample_layout layout;
	uint8_t shift; /* of every function, variable and string */
	uint8_t padding; /* NOPs within the subject; many make its loop's jump a long one */
	uint8_t unlisted_constant;

	/* Each of these changes it. */
	uint8_t constant, cold_constant, member, variable_member;
	uint8_t feature, replacement_constant;
	bool other_callee, other_variable, other_key, other_loop_start, helper_is_inlined;
};

struct sample {
	uint8_t *bytes; /* allocated at exactly @size, so that ASan sees a read past the end */
	size_t size;
};

struct sample sample_vmlinux(struct recipe recipe);
/* @compression is the name of one of libarchive's filters. */
struct sample sample_bzimage(struct sample vmlinux, const char *compression);
struct sample sample_copy(const void *bytes, size_t size);

#endif
