// SPDX-License-Identifier: GPL-2.0-only
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/spinlock.h>
#include <linux/sysfs.h>

#include "core/features.h"
#include "core/support.h"
#include "shared/kernel/livepatch.h"

struct feature_state {
	bool on;
	struct reason why;
};

static const struct {
	const char *name;
	/* The switches, and the earlier features, that must all be on. A bit for each. */
	unsigned long follows;
	unsigned long needs;
	/* The switch, off by default, with which a user asks for this feature. A bit, or 0. */
	unsigned long asked_by;
} features[FEATURE_COUNT] = {
	[FEATURE_FLUSH] = { "flush", BIT(SWITCH_HYPERCALL) },
	[FEATURE_HOST_MODULE] = { "host_module", BIT(SWITCH_HYPERCALL) | BIT(SWITCH_HOST_MODULE),
				  BIT(FEATURE_FLUSH) },
	[FEATURE_HYPERV] = { "hyperv", BIT(SWITCH_HYPERCALL) | BIT(SWITCH_HYPERV),
			     BIT(FEATURE_FLUSH) },
	[FEATURE_SPARE_KERNEL] = { "spare_kernel", BIT(SWITCH_HYPERCALL), BIT(FEATURE_FLUSH) },
	[FEATURE_SPARE_WALK] = { "spare_walk" },
	[FEATURE_SPARE_TEXT] = { "spare_text", BIT(SWITCH_HYPERCALL), BIT(FEATURE_FLUSH) },
	[FEATURE_SPARE_MM] = { "spare_mm" },
	[FEATURE_HVO] = { "hvo", BIT(SWITCH_BATCH) },
	[FEATURE_WORKERS] = { "parallel", BIT(SWITCH_BATCH) },
	[FEATURE_GIGANTIC] = { "gigantic", BIT(SWITCH_BATCH) },
	[FEATURE_ZERO_ONCE] = { "zero_once", BIT(SWITCH_BATCH) | BIT(SWITCH_ZERO_ONCE) },
	[FEATURE_POPULATE] = { "populate", BIT(SWITCH_HYPERCALL) },
	[FEATURE_DISCARD] = { "discard",
			      BIT(SWITCH_HYPERCALL) | BIT(SWITCH_BATCH) | BIT(SWITCH_DISCARD) },
	[FEATURE_ENABLE_HVO] = { "enable_hvo", BIT(SWITCH_BATCH) | BIT(SWITCH_ENABLE_HVO),
				 .asked_by = BIT(SWITCH_ENABLE_HVO) },
	[FEATURE_OPTIMIZE_POOL] = { "optimize_pool", BIT(SWITCH_BATCH) | BIT(SWITCH_ENABLE_HVO),
				    BIT(FEATURE_ENABLE_HVO) },
	[FEATURE_PREZERO] = { "prezero", BIT(SWITCH_BATCH) | BIT(SWITCH_PREZERO),
			      BIT(FEATURE_HVO) | BIT(FEATURE_ZERO_ONCE), BIT(SWITCH_PREZERO) },
};

static const char *const switch_names[SWITCH_COUNT] = {
	[SWITCH_HYPERCALL] = "hypercall", [SWITCH_BATCH] = "batch",
	[SWITCH_DISCARD] = "discard",	  [SWITCH_ENABLE_HVO] = "enable_hvo",
	[SWITCH_HYPERV] = "hyperv",	  [SWITCH_HOST_MODULE] = "host_module",
	[SWITCH_ZERO_ONCE] = "zero_once", [SWITCH_PREZERO] = "prezero",
};

static const struct feature_ops *ops;

/*
 * Covers states, switches and loaded, and makes the features' operations run one at a time. It is
 * taken under the module's kernel_param_lock and inside notifiers, so no operation may register a
 * module, power or reboot notifier, or load a module.
 */
static DEFINE_MUTEX(features_lock);
static struct feature_state states[FEATURE_COUNT];
static bool switches[SWITCH_COUNT] = {
	[SWITCH_HYPERCALL] = true,   [SWITCH_BATCH] = true,	[SWITCH_DISCARD] = true,
	[SWITCH_HOST_MODULE] = true, [SWITCH_ZERO_ONCE] = true,
};
static bool loaded;

/* Fills in @why if the answer is no. */
static bool is_wanted(int id, struct reason *why)
{
	if (!loaded)
		return refuse(why, false, "the driver is not loaded");
	for (int which = 0; which < SWITCH_COUNT; which++)
		if ((features[id].follows & BIT(which)) && !switches[which])
			return refuse(why, false, "the %s parameter is 0", switch_names[which]);
	if (livepatch_check_absent(why))
		return false;
	return !ops[id].is_chosen || ops[id].is_chosen(id, why);
}

/* The feature is left without a reason, until update_features() has tried to start it again. */
static void stop_feature(int id)
{
	if (ops[id].stop)
		ops[id].stop();
	states[id] = (struct feature_state){};
}

static void stop_with_dependents(int id)
{
	for (int other = FEATURE_COUNT - 1; other > id; other--)
		if (states[other].on && features[other].needs & BIT(id))
			stop_feature(other);
	stop_feature(id);
}

static int try_start(int id, struct reason *why)
{
	for (int other = 0; other < id; other++)
		if (features[id].needs & BIT(other) && !states[other].on)
			return refuse(why, -ENODEV, "%.12s is off: %.135s", features[other].name,
				      states[other].why.text);

	/* A build without hugetlb code has no operations for the features that need that code. */
	return ops[id].start ? ops[id].start(why) : support_check_hugetlb(why);
}

static void start_feature(int id)
{
	struct feature_state *state = &states[id];
	struct reason why;

	state->on = !try_start(id, &why);
	/* Each update tries again, so only a new reason is logged. */
	if (state->on || !strcmp(why.text, state->why.text))
		return;

	state->why = why;
	pr_info("%s is off: %s\n", features[id].name, why.text);
}

static void update_features(void)
{
	struct reason why;

	for (int id = FEATURE_COUNT - 1; id >= 0; id--) {
		if (!states[id].on)
			continue;
		if (!is_wanted(id, &why) || (ops[id].must_restart && ops[id].must_restart()))
			stop_with_dependents(id);
	}

	for (int id = 0; id < FEATURE_COUNT; id++) {
		if (states[id].on)
			continue;
		if (is_wanted(id, &why))
			start_feature(id);
		else
			states[id].why = why;
	}
}

/* A copy of states for readers, as a stop may hold features_lock until a long resize has ended. */
static DEFINE_SPINLOCK(shown_lock);
static struct feature_state shown[FEATURE_COUNT];

/* Logs, in one line, the features that are now @on and were not so before this update. */
static void log_changes(bool on)
{
	char names[256];
	int length = 0;

	for (int id = 0; id < FEATURE_COUNT; id++)
		if (states[id].on == on && shown[id].on != on)
			length += scnprintf(names + length, sizeof(names) - length, " %s",
					    features[id].name);
	if (length)
		pr_info("turned %s:%s\n", on ? "on" : "off", names);
}

/* @setting may be NULL. */
static void set_and_update(bool *setting, bool value)
{
	mutex_lock(&features_lock);
	if (setting)
		WRITE_ONCE(*setting, value);
	update_features();
	log_changes(false);
	log_changes(true);

	spin_lock(&shown_lock);
	memcpy(shown, states, sizeof(shown));
	spin_unlock(&shown_lock);
	mutex_unlock(&features_lock);
}

void features_init(const struct feature_ops all_ops[FEATURE_COUNT])
{
	ops = all_ops;
	for (int id = 0; id < FEATURE_COUNT; id++)
		if (ops[id].init)
			ops[id].init();
	set_and_update(&loaded, true);
}

void features_exit(void)
{
	set_and_update(&loaded, false);
}

void features_reconsider(void)
{
	set_and_update(NULL, false);
}

void features_drain(void)
{
	for (int id = 0; id < FEATURE_COUNT; id++)
		if (ops[id].drain)
			ops[id].drain();
}

bool features_get_switch(enum feature_switch which)
{
	return READ_ONCE(switches[which]);
}

const char *feature_name(enum feature_id id)
{
	return features[id].name;
}

bool feature_is_on(enum feature_id id, struct reason *why)
{
	bool on;

	spin_lock(&shown_lock);
	on = shown[id].on;
	*why = shown[id].why;
	spin_unlock(&shown_lock);
	return on;
}

bool feature_is_refused(enum feature_id id)
{
	struct reason ignored;

	if (feature_is_on(id, &ignored))
		return false;
	if (features[id].asked_by)
		return features_get_switch(__ffs(features[id].asked_by));
	return ops[id].is_asked_for && ops[id].is_asked_for(id);
}

/* Returns once the features follow the switch. Before features_init(), only stores the value. */
static int set_switch(const char *text, const struct kernel_param *param)
{
	bool on = true;

	/* A bare name on the command line means 1. */
	if (text && kstrtobool(text, &on))
		return -EINVAL;

	set_and_update(param->arg, on);
	return 0;
}

static int get_switch(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%d\n", READ_ONCE(*(const bool *)param->arg));
}

static const struct kernel_param_ops switch_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_switch,
	.get = get_switch,
};

module_param_cb(hypercall, &switch_ops, &switches[SWITCH_HYPERCALL], 0644);
MODULE_PARM_DESC(hypercall, "Use the pvflush hypercall where the host serves it (default 1)");
module_param_cb(batch, &switch_ops, &switches[SWITCH_BATCH], 0644);
MODULE_PARM_DESC(batch, "Batch HVO; zero_once, workers and prezero need it too (default 1)");
module_param_cb(discard, &switch_ops, &switches[SWITCH_DISCARD], 0644);
MODULE_PARM_DESC(discard, "Give freed huge pages back to a host that asks for them (default 1)");
module_param_cb(enable_hvo, &switch_ops, &switches[SWITCH_ENABLE_HVO], 0644);
MODULE_PARM_DESC(enable_hvo, "Turn HVO on for as long as it is batched (default 0)");
module_param_cb(host_module, &switch_ops, &switches[SWITCH_HOST_MODULE], 0644);
MODULE_PARM_DESC(host_module, "Look for pvflush_host.ko on the host, and flush by it (default 1)");
module_param_cb(zero_once, &switch_ops, &switches[SWITCH_ZERO_ONCE], 0644);
MODULE_PARM_DESC(zero_once, "Do not zero a huge page that is known to be zero (default 1)");
module_param_cb(prezero, &switch_ops, &switches[SWITCH_PREZERO], 0644);
MODULE_PARM_DESC(prezero, "Zero the free huge pages in idle time (default 0)");
module_param_cb(hyperv, &switch_ops, &switches[SWITCH_HYPERV], 0644);
MODULE_PARM_DESC(hyperv, "Flush by Hyper-V's hypercall; needs a host with EPT or NPT (default 0)");
