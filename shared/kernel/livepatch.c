// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "shared/kernel/hooks.h"
#include "shared/kernel/livepatch.h"
#include "shared/kernel/modules.h"

static void (*on_change)(void);

/* Held until the hooks are gone, so that a second livepatch cannot overtake the first. */
static DEFINE_MUTEX(change_lock);

/* The name of one of the loaded livepatches, or empty. Readers cannot wait for change_lock. */
static DEFINE_SPINLOCK(name_lock);
static char loaded_name[MODULE_NAME_LEN];

static void look_again(struct work_struct *work);
static DECLARE_DELAYED_WORK(second_look, look_again);

/* Updates loaded_name, and returns whether a livepatch is loaded. Call under change_lock. */
static bool look_for_livepatches(const struct module *leaving)
{
	const struct module *livepatch;
	bool was_loaded = loaded_name[0];

	rcu_read_lock();
	/* A livepatch holds its module until it has been taken out of the kernel's code. */
	livepatch = modules_find(is_livepatch_module, leaving);
	spin_lock(&name_lock);
	strscpy(loaded_name, livepatch ? livepatch->name : "", sizeof(loaded_name));
	spin_unlock(&name_lock);
	/* If a notifier before ours refuses this module, no event will tell us that it has gone. */
	if (livepatch && READ_ONCE(livepatch->state) != MODULE_STATE_LIVE)
		queue_delayed_work(system_long_wq, &second_look, HZ);
	rcu_read_unlock();

	if (livepatch && !was_loaded)
		pr_notice("the livepatch %s is loaded; all hooks stay off until no livepatch is\n",
			  loaded_name);
	if (!livepatch && was_loaded)
		pr_notice("the last livepatch has gone; the hooks may start again\n");
	return livepatch;
}

static void follow_livepatches(const struct module *leaving)
{
	bool must_step_aside;

	mutex_lock(&change_lock);
	must_step_aside = look_for_livepatches(leaving);
	on_change();
	/* A wrapper that is still running could enter an original function past the livepatch. */
	if (must_step_aside)
		hooks_wait_until_unused();
	mutex_unlock(&change_lock);
}

static void look_again(struct work_struct *work)
{
	follow_livepatches(NULL);
}

static int on_module_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct module *module = data;

	if (!is_livepatch_module(module) || event == MODULE_STATE_LIVE)
		return NOTIFY_DONE;

	/* If a later notifier refuses a module, the event is GOING while its state is still COMING. */
	follow_livepatches(event == MODULE_STATE_GOING ? module : NULL);
	return NOTIFY_OK;
}

static struct notifier_block module_watch = { .notifier_call = on_module_event };

void livepatch_watch(void (*changed)(void))
{
	on_change = changed;

	/*
	 * The notifier comes first. A livepatch that it misses was announced earlier, and so is
	 * already in the list of modules. Registering fails only for a block that is registered.
	 */
	register_module_notifier(&module_watch);
	mutex_lock(&change_lock);
	look_for_livepatches(NULL);
	mutex_unlock(&change_lock);
}

void livepatch_unwatch(void)
{
	/* Waits for a call of on_module_event() that is in progress. */
	unregister_module_notifier(&module_watch);
	cancel_delayed_work_sync(&second_look);
}

int livepatch_check_absent(struct reason *why)
{
	int error = 0;

	spin_lock(&name_lock);
	if (loaded_name[0])
		error = refuse(why, -EBUSY, "the livepatch %s is loaded", loaded_name);
	spin_unlock(&name_lock);
	return error;
}
