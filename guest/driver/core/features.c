// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/spinlock.h>

#include "backing/backing.h"
#include "core/features.h"
#include "flush/flush.h"
#include "hugetlb/linux_6_1/gigantic.h"
#include "hugetlb/hvo.h"

struct feature {
	const char *name;
	/* The switches that must all be on, a bit each. */
	unsigned long follows;
	/* A start that fails leaves nothing behind, and may be tried again. */
	int (*start)(struct reason *why);
	void (*stop)(void);
};

struct feature_state {
	bool on;
	struct reason why;
};

static const struct feature features[FEATURE_COUNT] = {
	[FEATURE_FLUSH] = { "flush", BIT(SWITCH_HYPERCALL), flush_start, flush_stop },
	[FEATURE_HVO] = { "hvo", BIT(SWITCH_BATCH), hvo_start, hvo_stop },
	[FEATURE_GIGANTIC] = { "gigantic", BIT(SWITCH_BATCH), gigantic_start, gigantic_stop },
	[FEATURE_POPULATE] = { "populate", BIT(SWITCH_HYPERCALL), populate_start, populate_stop },
	[FEATURE_DISCARD] = { "discard",
			      BIT(SWITCH_HYPERCALL) | BIT(SWITCH_BATCH) | BIT(SWITCH_DISCARD),
			      discard_start, discard_stop },
};

static const char *const switch_names[SWITCH_COUNT] = {
	[SWITCH_HYPERCALL] = "hypercall",
	[SWITCH_BATCH] = "batch",
	[SWITCH_DISCARD] = "discard",
};

/* Covers everything below, and so runs one start or stop at a time. */
static DEFINE_MUTEX(features_lock);
static struct feature_state states[FEATURE_COUNT];
static bool switches[SWITCH_COUNT] = { [0 ... SWITCH_COUNT - 1] = true };
static bool loaded;

/* The name of a switch that keeps the feature off, or NULL. */
static const char *blocking_switch(int id)
{
	for (int which = 0; which < SWITCH_COUNT; which++)
		if ((features[id].follows & BIT(which)) && !switches[which])
			return switch_names[which];
	return NULL;
}

static bool is_wanted(int id)
{
	return loaded && !blocking_switch(id);
}

static void stop_feature(int id)
{
	struct feature_state *state = &states[id];

	if (state->on)
		features[id].stop();
	state->on = false;
	if (loaded)
		snprintf(state->why.text, sizeof(state->why.text), "the %s parameter is 0",
			 blocking_switch(id));
}

static void start_feature(int id)
{
	struct feature_state *state = &states[id];
	struct reason why;

	state->on = !features[id].start(&why);
	if (state->on || !strcmp(why.text, state->why.text))
		return;

	state->why = why;
	pr_info("%s is off: %s\n", features[id].name, why.text);
}

static void follow_switches(void)
{
	for (int id = FEATURE_COUNT - 1; id >= 0; id--)
		if (!is_wanted(id))
			stop_feature(id);

	for (int id = 0; id < FEATURE_COUNT; id++)
		if (is_wanted(id) && !states[id].on)
			start_feature(id);
}

/* A copy for readers, as a stop holds features_lock until a resize in progress has ended. */
static DEFINE_SPINLOCK(shown_lock);
static struct feature_state shown[FEATURE_COUNT];

static void set_and_follow(bool *setting, bool value)
{
	mutex_lock(&features_lock);
	WRITE_ONCE(*setting, value);
	follow_switches();

	spin_lock(&shown_lock);
	memcpy(shown, states, sizeof(shown));
	spin_unlock(&shown_lock);
	mutex_unlock(&features_lock);
}

void features_init(void)
{
	set_and_follow(&loaded, true);
}

void features_exit(void)
{
	set_and_follow(&loaded, false);
}

void features_set_switch(enum feature_switch which, bool on)
{
	set_and_follow(&switches[which], on);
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
