// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/counters.h"

#include "vmm/bus.h"
#include "vmm/stats.h"

static const char *const names[] = { "halt_exits", "halt_wakeup", "exits", "pf_taken" };

#define PORT_WIDTH 4U

static uint32_t read_counter(void *stats, uint32_t offset)
{
	return (uint32_t)stats_sum(stats, names[offset / PORT_WIDTH]);
}

void counters_attach(struct bus *ports, struct stats *stats)
{
	static const struct bus_ops ops = { .read = read_counter };

	bus_add(ports, PORT_COUNTERS, sizeof(names) / sizeof(names[0]) * PORT_WIDTH, &ops, stats);
}
