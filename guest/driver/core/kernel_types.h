/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The running kernel's description of itself (BTF). Neither the compiler nor MODVERSIONS checks
 * a function that is not exported, or a structure that only such functions take.
 *
 * A kernel without BTF passes. It is never a checked one, so its hugetlb hooks depend on
 * qualification or force. As with symbols.h, only a feature's start may call these.
 */
#ifndef PVFLUSH_KERNEL_TYPES_H
#define PVFLUSH_KERNEL_TYPES_H

#include "core/reason.h"

enum layout_kind {
	LAYOUT_SIZE, /* of a struct */
	LAYOUT_OFFSET, /* of a struct's member, in bytes */
	LAYOUT_VALUE, /* of an enum's member */
};

/* A number that the compiler built into the driver. */
struct layout {
	enum layout_kind kind;
	const char *type;
	const char *member;
	long value;
};

/*
 * @prototype reads "TYPE (TYPE NAME, ...)", in the kernel's own types, without pointers to
 * functions or arrays. Names and const are ignored.
 */
int kernel_types_check_function(const char *symbol, const char *prototype, struct reason *why);

int kernel_types_check_layouts(const struct layout *layouts, size_t count, struct reason *why);

#endif
