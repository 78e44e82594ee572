/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel's symbols, read from the compressed tables that it keeps for /proc/kallsyms. They are all
 * that a stripped image has. Variables are among them only with CONFIG_KALLSYMS_ALL.
 */
#ifndef TOOLS_FINGERPRINT_KALLSYMS_H
#define TOOLS_FINGERPRINT_KALLSYMS_H

#include "tools/fingerprint/image.h"

struct symbol {
	uint64_t address;
	char *name;
	uint64_t size; /* known only for the variables of a module, and otherwise 0 */
};

/* In order of address. */
struct kallsyms {
	struct symbol *symbols;
	size_t count;
};

/* A failure leaves @kallsyms empty. */
int kallsyms_read(struct kallsyms *kallsyms, const struct image *image, struct error *error);
void kallsyms_free(struct kallsyms *kallsyms);

/* The address of the first symbol with that name, or 0. */
uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name);

/* The nearest symbol at or below @address, or NULL. Of aliases, the one that the kernel prints. */
const struct symbol *kallsyms_symbol_at(const struct kallsyms *kallsyms, uint64_t address);

/* The tables hold no sizes, so a symbol ends where the next begins. UINT64_MAX for the last. */
uint64_t kallsyms_end_of(const struct kallsyms *kallsyms, const struct symbol *symbol);

#endif
