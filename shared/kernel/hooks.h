/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hook sends every call of a kernel function to a wrapper in this module. The wrapper may call
 * the original function, or do the work itself. Only hooks.c knows that ftrace makes the
 * redirection.
 *
 * A hook is refused unless the running kernel has the function, with the prototype that
 * DEFINE_HOOK() gives. Nothing here checks what the function's body does.
 *
 * Before the module unloads, it must remove every set and then call hooks_wait_until_unused().
 * It must also do so while a livepatch is loaded. Installing, removing and waiting all sleep.
 */
#ifndef PVFLUSH_HOOKS_H
#define PVFLUSH_HOOKS_H

#include "shared/kernel/symbols.h"

struct hook {
	struct symbol original;
	void *entry;
};

/* Hooks that are installed and removed together. A function can have only one hook. */
struct hook_set;

/*
 * Starts the body of a wrapper for the kernel function @name, which gets @parameters and can
 * pass them on with call_original(name)(...). A wrapper may sleep where the original may.
 * Clang before version 15 does not count the cleanup as a use of the ticket.
 */
#define DEFINE_HOOK(type, name, parameters, arguments)                                         \
	DEFINE_KERNEL_CALL(type, original_##name, parameters);                                 \
	static __always_inline type name##_wrapper parameters;                                 \
	static type name##_entry parameters                                                    \
	{                                                                                      \
		int ticket __maybe_unused __attribute__((cleanup(hook_leave))) = hook_enter(); \
                                                                                               \
		return name##_wrapper arguments;                                               \
	}                                                                                      \
	static __always_inline type name##_wrapper parameters

#define call_original(name) kernel_call(original_##name)

/* A row for hooks_install(). */
#define HOOK(name)                                                                            \
	{                                                                                     \
		.original = KERNEL_FUNCTION_AS(original_##name, #name), .entry = name##_entry \
	}

/* Makes @hook one on the kernel's function @name, if the kernel has that. If not, returns false. */
bool hook_prefer_name(struct hook *hook, const char *name);

/* For DEFINE_HOOK() only. */
int hook_enter(void);
void hook_leave(const int *ticket);

/*
 * Installs the hooks of all @tables, or none. Each table ends with an empty row, and the list of
 * tables with NULL.
 */
int hooks_install(const struct hook *const *tables, struct hook_set **set, struct reason *why);

#define HOOK_TABLES(...) ((const struct hook *const[]){ __VA_ARGS__, NULL })

/* True of a call whose first argument points to a struct that has these two @words at @offset. */
struct hook_condition {
	size_t offset;
	unsigned long words[2];
};

/*
 * Installs the one hook of @table, for only those calls that meet @condition. The other calls then
 * pay about a third of what a wrapper would cost them.
 */
int hooks_install_if(const struct hook *table, struct hook_condition condition,
		     struct hook_set **set, struct reason *why);

/* Later calls go to the originals. Wrappers may still be running. */
void hooks_remove(struct hook_set *set);

/* Waits for the wrappers that have begun. A wrapper that begins later sees the caller's stores. */
void hooks_wait_for_wrappers(void);

/* With every set removed, waits until no task can still be in a wrapper. */
void hooks_wait_until_unused(void);

#endif
