/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel's fingerprint: one digest for the machine code of a list of its functions.
 *
 * A function's digest covers every symbol of its name, and the parts that the compiler has split off
 * or specialised, such as NAME.cold, NAME.part.0 and NAME.isra.0. The fingerprint covers the names
 * and digests of the functions that the kernel has. So it changes when a function is inlined, but not
 * when the list gains a name that this kernel lacks.
 */
#ifndef TOOLS_FINGERPRINT_FINGERPRINT_H
#define TOOLS_FINGERPRINT_FINGERPRINT_H

#include <stdio.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/*
 * Adds the words of @text to @names. A # begins a comment. A name that ends in * is a prefix, and one
 * that begins with ! matches nothing.
 */
int fingerprint_parse_list(const char *text, struct strings *names, struct error *error);

struct kernel_file {
	const char *path; /* for messages; may be NULL */
	void *bytes;
	size_t size;
};

/*
 * The first of @files is a kernel's image, and the others are modules of that kernel. Prints these
 * lines, or fails and prints nothing:
 *
 *	banner Linux version ...	if the kernel has symbols for its variables
 *	build-id HEX
 *	module NAME HEX			for each module, with its build id
 *	fingerprint HEX
 *	function NAME HEX		for each function, in order of name; MODULE:NAME for a module's
 *
 * With @as_assembly it prints the functions' code instead, for comparing two kernels with diff.
 */
int fingerprint_print(const struct kernel_file *files, size_t count, const struct strings *names,
		      bool as_assembly, FILE *out, struct error *error);

#endif
