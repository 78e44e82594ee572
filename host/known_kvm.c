// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mutex.h>
#include <linux/string.h>

#include "known_kvm.h"
#include "shared/kernel/modules.h"

static void (*on_change)(void);

/* If a later notifier refuses a module, the event is GOING while its state is still COMING. */
static const struct module *leaving;
/* Makes the events, which share @leaving, come one at a time. */
static DEFINE_MUTEX(event_lock);

/* The prefix also takes in the modules of vendors other than Intel and AMD, which are never known. */
static bool is_part_of_kvm(const struct module *module)
{
	return !strcmp(module->name, "kvm") || str_has_prefix(module->name, "kvm_");
}

static bool is_unknown_part_of_kvm(struct module *module)
{
	return is_part_of_kvm(module) && !standing_covers_module(module);
}

static int check_modules(struct reason *why)
{
	const struct module *unknown;
	int error = 0;

	rcu_read_lock();
	unknown = modules_find(is_unknown_part_of_kvm, READ_ONCE(leaving));
	if (unknown)
		error = refuse(why, -EOPNOTSUPP,
			       "the loaded %s is not the one that the module was built for",
			       unknown->name);
	rcu_read_unlock();
	return error;
}

int known_kvm_check(enum standing_need need, struct reason *why)
{
	if (standing_is_forced())
		return 0;
	return standing_check(need, why) ?: check_modules(why);
}

const char *known_kvm_standing(void)
{
	struct reason ignored;

	return check_modules(&ignored) ? "unidentified" : standing_name();
}

static int on_module_event(struct notifier_block *block, unsigned long event, void *module)
{
	if (!is_part_of_kvm(module) || event == MODULE_STATE_LIVE)
		return NOTIFY_DONE;

	mutex_lock(&event_lock);
	WRITE_ONCE(leaving, event == MODULE_STATE_GOING ? module : NULL);
	on_change();
	WRITE_ONCE(leaving, NULL);
	mutex_unlock(&event_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_watch = { .notifier_call = on_module_event };

void known_kvm_watch(void (*changed)(void))
{
	on_change = changed;
	standing_watch(changed);
	/* Registering fails only for a block that is registered. */
	register_module_notifier(&module_watch);
}

void known_kvm_unwatch(void)
{
	unregister_module_notifier(&module_watch);
	standing_unwatch();
}
