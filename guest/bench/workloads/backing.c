// SPDX-License-Identifier: GPL-2.0-only
/*
 * backing: the first use of 1 GiB pages that the host has not backed, and their return.
 * first-touch grows the pool and faults the pages in, so it covers their zeroing whether or not
 * init_on_alloc is set.
 */
#include <string.h>
#include <sys/mman.h>

#include "guest/bench/pool.h"
#include "guest/bench/settings.h"
#include "guest/bench/trial.h"

#define DISCARD_SWITCH DRIVER_PARAMETERS "discard"
#define DISCARDED      DRIVER_STATE "discarded_bytes"

/* The kernel takes the first ranges that fit, so these are the ones that the trial will get. */
static int unback_pages(const struct trial *trial, int64_t base)
{
	char state[192];

	if (settings_enter_mode(MODE_PV) || knob_write_number(DISCARD_SWITCH, 1) ||
	    !knob_text(DRIVER_STATE "features/discard", state, sizeof(state)))
		return -1;
	if (strcmp(state, "on") != 0)
		return failure("discard is %s", state);
	if (pool_set(POOL_1G, base + trial->pages) || pool_set(POOL_1G, base))
		return -1;
	return settings_enter_mode(trial->mode);
}

static int first_touch(struct trial *trial, int64_t base)
{
	uint64_t size = trial->pages * GIB;
	char *memory;

	phase_start(trial);
	memory = pool_set(POOL_1G, base + trial->pages) ? NULL : pool_map_populated(size, GIB);
	phase_stop(trial);

	if (!memory)
		return -1;
	munmap(memory, size);
	phase_add_metric(trial, "touch_exits",
			 trial->after.kvm[KVM_EXITS] - trial->before.kvm[KVM_EXITS]);
	phase_report(trial, "first-touch");
	return 0;
}

static int shrink(struct trial *trial, int64_t base)
{
	int64_t before = knob_number(DISCARDED);
	int result;

	phase_start(trial);
	result = pool_resize(POOL_1G, base);
	phase_stop(trial);

	if (result || pool_expect(POOL_1G, base))
		return -1;
	phase_add_metric(trial, "discarded_bytes", (double)(knob_number(DISCARDED) - before));
	phase_report(trial, "shrink");
	return 0;
}

int run_backing(struct trial *trial)
{
	int64_t base = pool_size(POOL_1G);
	bool failed = base < 0 || unback_pages(trial, base) || first_touch(trial, base) ||
		      shrink(trial, base);

	/* The guest has --reclaim for this workload's sake, which must not reach the others. */
	return knob_write_number(DISCARD_SWITCH, 0) || failed ? -1 : 0;
}
