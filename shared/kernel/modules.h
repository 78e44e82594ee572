/* SPDX-License-Identifier: GPL-2.0-only */
/* Searches the kernel's list of loaded modules. */
#ifndef PVFLUSH_MODULES_H
#define PVFLUSH_MODULES_H

#include <linux/module.h>
#include <linux/rculist.h>

/*
 * Returns a module, other than this one and @leaving, that @is_wanted accepts, or NULL. Call it under
 * rcu_read_lock(), which keeps the module's memory.
 *
 * A module that is unformed has yet to pass the module notifiers, and one that is going has no user
 * any more. Neither is found.
 */
static inline const struct module *modules_find(bool (*is_wanted)(struct module *module),
						const struct module *leaving)
{
	struct module *module;

	/* The head of the list is not exported, so the walk starts at this module. */
	list_for_each_entry_rcu(module, &THIS_MODULE->list, list)
	{
		enum module_state state;

		/* The head is no struct module. It is the one node in the kernel's image. */
		if ((unsigned long)&module->list < MODULES_VADDR)
			continue;

		state = READ_ONCE(module->state);
		if (state != MODULE_STATE_UNFORMED && state != MODULE_STATE_GOING &&
		    module != leaving && is_wanted(module))
			return module;
	}
	return NULL;
}

#endif
