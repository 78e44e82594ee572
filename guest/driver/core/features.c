// SPDX-License-Identifier: GPL-2.0-only
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/spinlock.h>
#include <linux/sysfs.h>

#include "core/features.h"
#include "core/support.h"

struct feature_state {
	bool on;
	struct reason why;
};

static const struct {
	const char *name;
	/* The switches that must all be on, a bit each. */
	unsigned long follows;
	/* It makes flush hypercalls, which FEATURE_FLUSH prepares for. */
	bool needs_flush;
} features[FEATURE_COUNT] = {
	[FEATURE_HYPERV] = { "hyperv", BIT(SWITCH_HYPERCALL) | BIT(SWITCH_HYPERV) },
	[FEATURE_FLUSH] = { "flush", BIT(SWITCH_HYPERCALL) },
	[FEATURE_SPARE_KERNEL] = { "spare_kernel", BIT(SWITCH_HYPERCALL), .needs_flush = true },
	[FEATURE_SPARE_WALK] = { "spare_walk" },
	[FEATURE_SPARE_TEXT] = { "spare_text", BIT(SWITCH_HYPERCALL), .needs_flush = true },
	[FEATURE_SPARE_MM] = { "spare_mm" },
	[FEATURE_HVO] = { "hvo", BIT(SWITCH_BATCH) },
	[FEATURE_PARALLEL] = { "parallel", BIT(SWITCH_BATCH) },
	[FEATURE_GIGANTIC] = { "gigantic", BIT(SWITCH_BATCH) },
	[FEATURE_POPULATE] = { "populate", BIT(SWITCH_HYPERCALL) },
	[FEATURE_DISCARD] = { "discard",
			      BIT(SWITCH_HYPERCALL) | BIT(SWITCH_BATCH) | BIT(SWITCH_DISCARD) },
	[FEATURE_ENABLE_HVO] = { "enable_hvo", BIT(SWITCH_BATCH) | BIT(SWITCH_ENABLE_HVO) },
};

static const char *const switch_names[SWITCH_COUNT] = {
	[SWITCH_HYPERCALL] = "hypercall", [SWITCH_BATCH] = "batch",
	[SWITCH_DISCARD] = "discard",	  [SWITCH_ENABLE_HVO] = "enable_hvo",
	[SWITCH_HYPERV] = "hyperv",
};

static const struct feature_ops *ops;

/* Covers everything below, and so runs one start or stop at a time. */
static DEFINE_MUTEX(features_lock);
static struct feature_state states[FEATURE_COUNT];
static bool switches[SWITCH_COUNT] = {
	[SWITCH_HYPERCALL] = true,
	[SWITCH_BATCH] = true,
	[SWITCH_DISCARD] = true,
};
static bool loaded;

/* If not, fills in @why. */
static bool is_wanted(int id, struct reason *why)
{
	if (!loaded)
		return refuse(why, false, "the driver is not loaded");
	for (int which = 0; which < SWITCH_COUNT; which++)
		if ((features[id].follows & BIT(which)) && !switches[which])
			return refuse(why, false, "the %s parameter is 0", switch_names[which]);
	return !ops[id].is_chosen || ops[id].is_chosen(id, why);
}

static void stop_feature(int id, const struct reason *why)
{
	if (states[id].on)
		ops[id].stop();
	states[id] = (struct feature_state){ .why = *why };
}

static void start_feature(int id)
{
	struct feature_state *state = &states[id];
	struct reason why;

	if (features[id].needs_flush && !states[FEATURE_FLUSH].on)
		snprintf(why.text, sizeof(why.text), "flush is off: %.140s",
			 states[FEATURE_FLUSH].why.text);
	else if (ops[id].start)
		state->on = !ops[id].start(&why);
	else
		support_check_hugetlb(&why);
	if (state->on || !strcmp(why.text, state->why.text))
		return;

	state->why = why;
	pr_info("%s is off: %s\n", features[id].name, why.text);
}

/* What flushes through Hyper-V stops first, for a reason that the rest of the pass will find. */
static void leave_hyperv(const struct reason *why)
{
	for (int id = FEATURE_COUNT - 1; id > FEATURE_HYPERV && states[FEATURE_HYPERV].on; id--)
		if (id == FEATURE_FLUSH || features[id].needs_flush)
			stop_feature(id, &(struct reason){});
	stop_feature(FEATURE_HYPERV, why);
}

static void follow_switches(void)
{
	struct reason why;

	/* First, as the others depend on it, and only once, as the answer can change under us. */
	if (!is_wanted(FEATURE_HYPERV, &why))
		leave_hyperv(&why);
	else if (!states[FEATURE_HYPERV].on)
		start_feature(FEATURE_HYPERV);

	for (int id = FEATURE_COUNT - 1; id > FEATURE_HYPERV; id--)
		if (!is_wanted(id, &why))
			stop_feature(id, &why);

	for (int id = FEATURE_HYPERV + 1; id < FEATURE_COUNT; id++)
		if (is_wanted(id, &why) && !states[id].on)
			start_feature(id);

	/* KVM's hypercalls are not given up for nothing. */
	if (states[FEATURE_HYPERV].on && !states[FEATURE_FLUSH].on)
		stop_feature(FEATURE_HYPERV, &states[FEATURE_FLUSH].why);
}

/* A copy for readers, as a stop holds features_lock until a resize in progress has ended. */
static DEFINE_SPINLOCK(shown_lock);
static struct feature_state shown[FEATURE_COUNT];

static void set_and_follow(bool *setting, bool value)
{
	mutex_lock(&features_lock);
	if (setting)
		WRITE_ONCE(*setting, value);
	follow_switches();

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
	set_and_follow(&loaded, true);
}

void features_exit(void)
{
	set_and_follow(&loaded, false);
}

void features_reconsider(void)
{
	set_and_follow(NULL, false);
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

/* Returns once the features follow the switch. Before features_init() it only takes note. */
static int set_switch(const char *text, const struct kernel_param *param)
{
	bool on = true;

	/* A bare name on the command line means 1. */
	if (text && kstrtobool(text, &on))
		return -EINVAL;

	set_and_follow(param->arg, on);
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
MODULE_PARM_DESC(hypercall, "Use the pvflush hypercall where the VMM serves it (default 1)");
module_param_cb(batch, &switch_ops, &switches[SWITCH_BATCH], 0644);
MODULE_PARM_DESC(batch, "Batch HugeTLB vmemmap work (default 1)");
module_param_cb(discard, &switch_ops, &switches[SWITCH_DISCARD], 0644);
MODULE_PARM_DESC(discard, "Give freed huge pages back to a host that asks for them (default 1)");
module_param_cb(enable_hvo, &switch_ops, &switches[SWITCH_ENABLE_HVO], 0644);
MODULE_PARM_DESC(enable_hvo, "Turn HVO on while it is batched, and off when that ends (default 0)");
module_param_cb(hyperv, &switch_ops, &switches[SWITCH_HYPERV], 0644);
MODULE_PARM_DESC(hyperv, "Flush by Hyper-V's hypercall; needs a host with EPT or NPT (default 0)");
