/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds kernel functions and variables that are not exported, by name. A function is declared with
 * DEFINE_KERNEL_CALL(), bound with symbols_bind(), and only then called with kernel_call().
 *
 * Functions are reached by static calls, which become direct calls. Under IBT the kernel
 * removes ENDBR from functions whose address it never takes, so a call through a pointer
 * would fault.
 */
#ifndef PVFLUSH_SYMBOLS_H
#define PVFLUSH_SYMBOLS_H

#include <linux/static_call.h>

#include "shared/kernel/reason.h"

struct symbol {
	const char *name;
	/* For a function, its prototype as text, and its static call. */
	const char *prototype;
	struct static_call_key *key;
	void *trampoline;
	/* For a variable, the pointer to set. */
	void **pointer;
};

/*
 * Declares a function with the kernel's name and prototype, for kernel_call(name)(...). Binding
 * or hooking it fails if the running kernel has another prototype.
 */
#define DEFINE_KERNEL_CALL(type, name, parameters)                   \
	typedef type name##_prototype parameters;                    \
	static const char name##_declared[] = #type " " #parameters; \
	DEFINE_STATIC_CALL_NULL(pvflush_##name, name##_prototype)

#define kernel_call(name) static_call(pvflush_##name)

/* Rows for symbols_bind(). */
#define KERNEL_FUNCTION(function) KERNEL_FUNCTION_AS(function, #function)
#define KERNEL_FUNCTION_AS(function, symbol_name)                                   \
	{                                                                           \
		.name = (symbol_name), .key = &STATIC_CALL_KEY(pvflush_##function), \
		.prototype = function##_declared,                                   \
		.trampoline = STATIC_CALL_TRAMP_ADDR(pvflush_##function)            \
	}
#define KERNEL_VARIABLE(symbol_name, variable)                         \
	{                                                              \
		.name = (symbol_name), .pointer = (void **)&(variable) \
	}

/* The addresses [start, end) of a function. */
struct code_range {
	unsigned long start;
	unsigned long end;
};

/* All of these sleep. Each returns 0, or an error with the reason. */
int symbols_open(struct reason *why); /* the others call this themselves */
int symbols_bind(const struct symbol *symbols, size_t count, struct reason *why);
int symbol_find(const char *name, unsigned long *address, struct reason *why);
int symbol_find_code(const char *name, struct code_range *range, struct reason *why);

/* Sleeps. Also false if no symbol can be looked up. */
bool symbol_exists(const char *name);

/* Points a function's static call at @address. */
void symbol_set_target(const struct symbol *function, unsigned long address);

#endif
