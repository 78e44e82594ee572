// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/settings.h"

#include <string.h>

#include "guest/bench/knobs.h"
#include "guest/bench/pool.h"

static struct saved_switch {
	const char *path;
	char value[32]; /* empty if this kernel lacks it */
} switches[] = {
	{ .path = HVO_SWITCH },
	{ .path = DRIVER_PARAMETERS "batch" },
	{ .path = DRIVER_PARAMETERS "discard" },
	{ .path = DRIVER_PARAMETERS "hypercall" },
	{ .path = DRIVER_PARAMETERS "route" },
	{ 0 },
};

static struct pool_state pools;

void settings_save(void)
{
	for (struct saved_switch *saved = switches; saved->path; saved++)
		knob_text(saved->path, saved->value, sizeof(saved->value));
	pool_save(&pools);
}

int settings_enter_mode(enum mode mode)
{
	bool hypercall = mode == MODE_HYPERCALL || mode == MODE_PV;
	bool batch = mode == MODE_BATCH || mode == MODE_PV;

	if (knob_write_number(HVO_SWITCH, mode != MODE_OFF))
		return -1;
	if (!driver_is_loaded() && !hypercall && !batch)
		return 0;
	return knob_write_number(DRIVER_PARAMETERS "batch", batch) ?:
		       knob_write_number(DRIVER_PARAMETERS "hypercall", hypercall);
}

int settings_restore_pools(void)
{
	return pool_restore(&pools);
}

int settings_restore(void)
{
	int result = 0;

	/* Switches first, so that pages that return to a pool are of the kind that it had. */
	for (const struct saved_switch *saved = switches; saved->path; saved++)
		if (*saved->value)
			result |= knob_write(saved->path, saved->value);
	return result | settings_restore_pools();
}
