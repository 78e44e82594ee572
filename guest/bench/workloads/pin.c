// SPDX-License-Identifier: GPL-2.0-only
/*
 * pin: three ways to pin a mapping that is faulted in, first in 1 GiB pages and then as much in
 * 2 MiB pages. The kernel's two are timed inside the driver, around the bare calls. Ours is timed
 * from here, and so includes the system call, the accounting and the copy of the extents.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest/bench/pool.h"
#include "guest/bench/workloads/workloads.h"
#include "shared/protocol/pin_timing.h"
#include "shared/lib/clock.h"
#include "shared/lib/strings.h"

struct pinned_mapping {
	int device;
	uint64_t page_size;
	struct pvflush_pin pin;
	double batched_seconds;
};

static void report(struct trial *trial, const struct pinned_mapping *mapping, const char *way,
		   double pin_seconds, double unpin_seconds)
{
	char phase[32];

	snprintf(phase, sizeof(phase), "%s-%s", mapping->page_size == PAGE_1G ? "1G" : "2M", way);
	trial->seconds = pin_seconds;
	phase_add_figure(trial, "unpin_seconds", unpin_seconds);
	phase_add_figure(trial, "speed_up_over_batched", mapping->batched_seconds / pin_seconds);
	phase_report(trial, phase);
}

static int time_kernel(struct trial *trial, struct pinned_mapping *mapping, bool batched,
		       struct error *error)
{
	struct pvflush_pin_timing timing = {
		.address = mapping->pin.address,
		.length = mapping->pin.length,
		.pages_per_call = batched ? mapping->pin.length / PAGE_4K : 1,
	};

	phase_start(trial);
	if (ioctl(mapping->device, PVFLUSH_TIME_PINS, &timing))
		return error_errno(error, "cannot time pin_user_pages()");
	phase_stop(trial);

	if (batched)
		mapping->batched_seconds = (double)timing.pin_ns / 1e9;
	report(trial, mapping, batched ? "batched" : "per-page", (double)timing.pin_ns / 1e9,
	       (double)timing.unpin_ns / 1e9);
	return 0;
}

static int time_ioctl(struct trial *trial, struct pinned_mapping *mapping, struct error *error)
{
	double start, pinned, unpinned;

	phase_start(trial);
	start = clock_seconds();
	if (ioctl(mapping->device, PVFLUSH_PIN, &mapping->pin))
		return error_errno(error, "cannot pin");
	pinned = clock_seconds();
	if (ioctl(mapping->device, PVFLUSH_UNPIN, &mapping->pin.handle))
		return error_errno(error, "cannot unpin");
	unpinned = clock_seconds();
	phase_stop(trial);

	report(trial, mapping, "folio", pinned - start, unpinned - pinned);
	return 0;
}

static int time_pool(struct trial *trial, int device, const char *pool, uint64_t page_size,
		     struct error *error)
{
	uint32_t folios = (uint32_t)(trial->pages * PAGE_1G / page_size);
	struct pinned_mapping mapping = { .device = device, .page_size = page_size };
	int64_t base = pool_size(pool);
	struct pvflush_extent *extents;
	char *memory;
	bool failed;

	if (pool_set(pool, base + folios, error))
		return -1;
	memory = pool_map(folios, page_size, MAP_POPULATE, error);
	if (!memory)
		return -1;

	/* The array is faulted in before the timing, as the kernel's array of pages is. */
	extents = checked(malloc(folios * sizeof(*extents)));
	explicit_bzero(extents, folios * sizeof(*extents));
	mapping.pin = (struct pvflush_pin){ .address = (uintptr_t)memory,
					    .length = folios * page_size,
					    .extents = (uintptr_t)extents,
					    .max_extents = folios };
	failed = time_kernel(trial, &mapping, true, error) ||
		 time_kernel(trial, &mapping, false, error) || time_ioctl(trial, &mapping, error);
	free(extents);
	munmap(memory, folios * page_size);
	return failed ? -1 : pool_set(pool, base, error);
}

int workload_pin(struct trial *trial, struct error *error)
{
	int device = open(PVFLUSH_DEVICE, O_RDWR | O_CLOEXEC);
	bool failed;

	if (device < 0)
		return error_errno(error, "cannot open " PVFLUSH_DEVICE);
	failed = time_pool(trial, device, POOL_1G, PAGE_1G, error) ||
		 time_pool(trial, device, POOL_2M, PAGE_2M, error);
	close(device);
	return failed ? -1 : 0;
}
