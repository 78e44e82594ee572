/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compares the prototypes and layouts that the module was built with against BTF, the running
 * kernel's description of its own and its loaded modules' types. Neither the compiler nor MODVERSIONS checks a function
 * that is not exported, or a structure that only such functions take.
 *
 * Each check returns 0, or an error with the reason. On a kernel without BTF every check passes, so
 * the caller must decide whether to trust such a kernel. kernel_types_open() must have succeeded
 * first, which symbols_open() ensures.
 */
#ifndef PVFLUSH_KERNEL_TYPES_H
#define PVFLUSH_KERNEL_TYPES_H

#include "shared/kernel/reason.h"

enum layout_kind {
	LAYOUT_SIZE, /* of a struct */
	LAYOUT_OFFSET, /* of a struct's member, in bytes */
	LAYOUT_VALUE, /* of an enum's member */
};

/* A number that the compiler built into the module. */
struct layout {
	enum layout_kind kind;
	const char *type;
	const char *member;
	long value;
};

#define LAYOUT_ROW(...)     \
	{                   \
		__VA_ARGS__ \
	}
#define SIZE_OF(type) LAYOUT_ROW(LAYOUT_SIZE, #type, "size", sizeof(struct type))
#define OFFSET_OF(type, member) \
	LAYOUT_ROW(LAYOUT_OFFSET, #type, #member, offsetof(struct type, member))
#define VALUE_OF(type, member) LAYOUT_ROW(LAYOUT_VALUE, #type, #member, member)

/* @look_up gives the address of a kernel function, or 0. */
int kernel_types_open(unsigned long (*look_up)(const char *name), struct reason *why);

/*
 * @prototype reads "TYPE (TYPE NAME, ...)", in the kernel's own types, without arrays. A pointer to
 * a function reads "TYPE (*)(TYPE, ...)". Names and const are ignored.
 */
int kernel_types_check_function(const char *symbol, const char *prototype, struct reason *why);

/* A @prototype for a wrapper that passes the registers on without looking at them. */
#define ANY_PROTOTYPE "a function of at most six parameters"

/* @layouts ends with an empty row. */
int kernel_types_check_layouts(const struct layout *layouts, struct reason *why);

/* For a struct that no installed header defines. Unlike the checks, this fails without BTF. */
int kernel_types_find_offset(const char *type, const char *member, long *offset,
			     struct reason *why);

#endif
