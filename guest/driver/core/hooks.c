// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/srcu.h>
#include <linux/version.h>

#include "core/hooks.h"
#include "core/kernel_types.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

struct hook_set {
	struct ftrace_ops ops;
	const struct hook *hooks;
	size_t count;
};

DEFINE_KERNEL_CALL(unsigned long, ftrace_location, (unsigned long address));

/* Every wrapper is a reader. SRCU, because wrappers sleep, and some run in interrupts. */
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

	for (const struct hook *hook = set->hooks; hook < set->hooks + set->count; hook++) {
		if (hook->site == site) {
			ftrace_regs_set_instruction_pointer(regs, (unsigned long)hook->entry);
			return;
		}
	}
}

static int find_site(struct hook *hook, struct reason *why)
{
	static const struct symbol locate = KERNEL_FUNCTION(ftrace_location);
	const char *name = hook->original.name;
	unsigned long address;
	int error;

	if (hook->site)
		return 0;

	error = symbols_bind(&locate, 1, why) ?: symbol_find(name, &address, why);
	error = error ?: kernel_types_check_function(name, hook->original.prototype, why);
	if (error)
		return error;

	hook->site = kernel_call(ftrace_location)(address);
	if (!hook->site)
		return refuse(why, -ENOENT, "ftrace cannot hook %s", name);

	/* Entering behind the ftrace call runs the original without coming back to the wrapper. */
	symbol_set_target(&hook->original, hook->site + MCOUNT_INSN_SIZE);
	return 0;
}

static int add_hook(struct hook_set *set, struct hook *hook, struct reason *why)
{
	int error = find_site(hook, why);

	if (error)
		return error;

	error = ftrace_set_filter_ip(&set->ops, hook->site, 0, 0);
	if (error)
		return refuse(why, error, "ftrace cannot hook %s (error %d)", hook->original.name,
			      error);
	return 0;
}

static int register_set(struct hook_set *set, struct reason *why)
{
	int error = register_ftrace_function(&set->ops);

	if (error == -EBUSY)
		return refuse(
			why, error,
			"kernel.ftrace_enabled is 0, or a livepatch holds one of the functions");
	if (error)
		return refuse(why, error, "ftrace refuses the hooks (error %d)", error);
	return 0;
}

static void free_set(struct hook_set *set)
{
	ftrace_free_filter(&set->ops);
	kfree(set);
}

int hooks_install(struct hook *hooks, size_t count, struct hook_set **installed, struct reason *why)
{
	struct hook_set *set = kzalloc(sizeof(*set), GFP_KERNEL);
	int error = 0;

	if (!set)
		return refuse(why, -ENOMEM, "out of memory");

	set->hooks = hooks;
	set->count = count;
	set->ops.func = redirect;
	/* PERMANENT: kernel.ftrace_enabled=0 must not take hooks away in the middle of a batch. */
	set->ops.flags = FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT;
	if (!IS_ENABLED(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS))
		set->ops.flags |= FTRACE_OPS_FL_SAVE_REGS;

	for (size_t i = 0; i < count && !error; i++)
		error = add_hook(set, &hooks[i], why);
	error = error ?: register_set(set, why);
	if (error) {
		free_set(set);
		return error;
	}

	*installed = set;
	return 0;
}

void hooks_remove(struct hook_set *set)
{
	/* For allocated ops, ftrace waits until no task is left in redirect(). */
	if (!unregister_ftrace_function(&set->ops)) {
		free_set(set);
		return;
	}

	/* After an anomaly ftrace changes no more code. The set stays in use, and so must we. */
	pr_crit("ftrace cannot remove the hooks; the module must stay loaded\n");
	/* That fails only once rmmod has begun, which then must never finish. */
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
}
