// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/srcu.h>

#include "shared/kernel/hooks.h"
#include "shared/kernel/kernel_types.h"

#ifndef ftrace_regs_set_instruction_pointer
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

#ifndef ftrace_regs_get_argument
#define ftrace_regs_get_argument(saved, index) regs_get_kernel_argument(&(saved)->regs, index)
#endif

#define MAX_HOOKS 16

struct hook_set {
	struct ftrace_ops ops;
	struct hook_condition condition;
	size_t count;
	struct {
		unsigned long site;
		unsigned long entry;
	} hooks[MAX_HOOKS];
};

DEFINE_KERNEL_CALL(unsigned long, ftrace_location, (unsigned long address));

/* Every running wrapper is a reader. SRCU allows readers that sleep, and readers in interrupts. */
DEFINE_STATIC_SRCU(wrappers);

int hook_enter(void) __acquires(&wrappers)
{
	return srcu_read_lock(&wrappers);
}

void hook_leave(const int *ticket) __releases(&wrappers)
{
	srcu_read_unlock(&wrappers, *ticket);
}

static void notrace redirect(unsigned long site, unsigned long caller, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	const struct hook_set *set = container_of(ops, struct hook_set, ops);

	for (size_t i = 0; i < set->count; i++) {
		if (set->hooks[i].site == site) {
			ftrace_regs_set_instruction_pointer(regs, set->hooks[i].entry);
			return;
		}
	}
}

static void notrace redirect_if(unsigned long site, unsigned long caller, struct ftrace_ops *ops,
				struct ftrace_regs *regs)
{
	const struct hook_set *set = container_of(ops, struct hook_set, ops);
	unsigned long argument = ftrace_regs_get_argument(regs, 0);
	const unsigned long *words = (const unsigned long *)(argument + set->condition.offset);

	if (words[0] == set->condition.words[0] && words[1] == set->condition.words[1])
		ftrace_regs_set_instruction_pointer(regs, set->hooks[0].entry);
}

bool hook_prefer_name(struct hook *hook, const char *name)
{
	if (!symbol_exists(name))
		return false;
	hook->original.name = name;
	return true;
}

static int add_hook(struct hook_set *set, const struct hook *hook, struct reason *why)
{
	const char *name = hook->original.name;
	unsigned long address, site;
	int error = symbol_find(name, &address, why) ?:
			    kernel_types_check_function(name, hook->original.prototype, why);

	if (error)
		return error;
	if (WARN_ON_ONCE(set->count == MAX_HOOKS))
		return refuse(why, -ENOSPC, "a set has more than %d hooks", MAX_HOOKS);

	site = kernel_call(ftrace_location)(address);
	error = site ? ftrace_set_filter_ip(&set->ops, site, 0, 0) : -ENOENT;
	if (error)
		return refuse(why, error, "ftrace cannot hook %s (error %d)", name, error);

	/*
	 * Entering just after the ftrace call runs the original without coming back to the wrapper.
	 */
	symbol_set_target(&hook->original, site + MCOUNT_INSN_SIZE);
	set->hooks[set->count].site = site;
	set->hooks[set->count++].entry = (unsigned long)hook->entry;
	return 0;
}

static int register_set(struct hook_set *set, struct reason *why)
{
	int error = register_ftrace_function(&set->ops);

	if (error == -EBUSY)
		return refuse(
			why, error,
			"kernel.ftrace_enabled is 0, or another module hooks one of the functions");
	if (error)
		return refuse(why, error, "ftrace refuses the hooks (error %d)", error);
	return 0;
}

static void free_set(struct hook_set *set)
{
	ftrace_free_filter(&set->ops);
	kfree(set);
}

static int install(const struct hook *const *tables, const struct hook_condition *condition,
		   struct hook_set **installed, struct reason *why)
{
	static const struct symbol locate = KERNEL_FUNCTION(ftrace_location);
	struct hook_set *set;
	int error = symbols_bind(&locate, 1, why);

	if (error)
		return error;

	set = kzalloc(sizeof(*set), GFP_KERNEL);
	if (!set)
		return refuse(why, -ENOMEM, "out of memory");

	set->ops.func = condition ? redirect_if : redirect;
	if (condition)
		set->condition = *condition;
	/* PERMANENT: kernel.ftrace_enabled=0 must not take hooks away in the middle of a batch. */
	set->ops.flags = FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT;
	if (!IS_ENABLED(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS))
		set->ops.flags |= FTRACE_OPS_FL_SAVE_REGS;

	for (; *tables; tables++)
		for (const struct hook *hook = *tables; hook->entry && !error; hook++)
			error = add_hook(set, hook, why);
	error = error ?: register_set(set, why);
	if (error) {
		free_set(set);
		return error;
	}

	*installed = set;
	return 0;
}

int hooks_install(const struct hook *const *tables, struct hook_set **set, struct reason *why)
{
	return install(tables, NULL, set, why);
}

int hooks_install_if(const struct hook *table, struct hook_condition condition,
		     struct hook_set **set, struct reason *why)
{
	return install(HOOK_TABLES(table), &condition, set, why);
}

void hooks_remove(struct hook_set *set)
{
	/* For allocated ops, ftrace waits until no task is left in redirect(). */
	if (!unregister_ftrace_function(&set->ops)) {
		free_set(set);
		return;
	}

	/* After an internal error, ftrace changes no more code. The wrappers then stay in use. */
	pr_crit("ftrace cannot remove the hooks; the module must stay loaded\n");
	/* try_module_get() fails only once rmmod has begun, and then rmmod must never finish. */
	while (!try_module_get(THIS_MODULE))
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
}

void hooks_wait_for_wrappers(void)
{
	synchronize_srcu(&wrappers);
}

void hooks_wait_until_unused(void)
{
	/*
	 * A wrapper runs a few instructions before hook_enter() and after hook_leave(). A task
	 * can be preempted there but does not sleep, which is what Tasks RCU waits out.
	 */
	synchronize_rcu_tasks();
	synchronize_srcu(&wrappers);
	synchronize_rcu_tasks();
	/* Tasks RCU ignores idle tasks. They run wrappers only with interrupts off. */
	synchronize_rcu();
}
