// SPDX-License-Identifier: GPL-2.0-only
/*
 * pin: three ways to pin a mapping that is faulted in, first in 1 GiB pages and then as much in
 * 2 MiB pages. The kernel's two are timed inside the driver, around the bare calls. Ours is timed
 * from here, and so includes the system call, the accounting and the copy of the extents.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest/bench/pool.h"
#include "guest/bench/trial.h"
#include "shared/abi/pvflush_pin_timing.h"

struct subject {
	int device;
	const char *label;
	char *memory;
	uint64_t size;
	uint64_t page_size;
	double batched_seconds;
};

static void report(struct trial *trial, const struct subject *subject, const char *way,
		   double unpin_seconds)
{
	char phase[32];

	snprintf(phase, sizeof(phase), "%s-%s", subject->label, way);
	phase_add_metric(trial, "unpin_seconds", unpin_seconds);
	phase_add_metric(trial, "speed_up_over_batched", subject->batched_seconds / trial->seconds);
	phase_report(trial, phase);
}

static int time_kernel(struct trial *trial, struct subject *subject, bool batched)
{
	struct pvflush_pin_timing timing = {
		.address = (uintptr_t)subject->memory,
		.length = subject->size,
		.pages_per_call = batched ? subject->size / (4 * KIB) : 1,
	};

	phase_start(trial);
	if (ioctl(subject->device, PVFLUSH_TIME_PINS, &timing))
		return failure_errno("cannot time pin_user_pages()");
	phase_stop(trial);

	trial->seconds = (double)timing.pin_ns / 1e9;
	if (batched)
		subject->batched_seconds = trial->seconds;
	report(trial, subject, batched ? "batched" : "per-page", (double)timing.unpin_ns / 1e9);
	return 0;
}

static int time_ioctl(struct trial *trial, const struct subject *subject, struct pvflush_pin *pin)
{
	double start, pinned, unpinned;

	phase_start(trial);
	start = monotonic_seconds();
	if (ioctl(subject->device, PVFLUSH_PIN, pin))
		return failure_errno("cannot pin");
	pinned = monotonic_seconds();
	if (ioctl(subject->device, PVFLUSH_UNPIN, &pin->handle))
		return failure_errno("cannot unpin");
	unpinned = monotonic_seconds();
	phase_stop(trial);

	trial->seconds = pinned - start;
	report(trial, subject, "folio", unpinned - pinned);
	return 0;
}

static int time_folios(struct trial *trial, const struct subject *subject)
{
	uint32_t folios = (uint32_t)(subject->size / subject->page_size);
	size_t size = folios * sizeof(struct pvflush_extent);
	/* Faulted in ahead, like the kernel's array of pages. */
	void *extents = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct pvflush_pin pin = {
		.address = (uintptr_t)subject->memory,
		.length = subject->size,
		.extents = (uintptr_t)extents,
		.max_extents = folios,
	};
	int result;

	if (extents == MAP_FAILED)
		return failure_errno("cannot map memory");
	result = time_ioctl(trial, subject, &pin);
	munmap(extents, size);
	return result;
}

static int time_pool(struct trial *trial, int device, uint64_t page_size)
{
	const char *pool = page_size == GIB ? POOL_1G : POOL_2M;
	struct subject subject = { .device = device,
				   .label = page_size == GIB ? "1G" : "2M",
				   .size = trial->pages * GIB,
				   .page_size = page_size };
	int64_t base = pool_size(pool);
	bool failed;

	if (base < 0 || pool_set(pool, base + (int64_t)(subject.size / page_size)))
		return -1;
	subject.memory = pool_map_populated(subject.size, page_size);
	if (!subject.memory)
		return -1;

	failed = time_kernel(trial, &subject, true) || time_kernel(trial, &subject, false) ||
		 time_folios(trial, &subject);
	munmap(subject.memory, subject.size);
	return failed ? -1 : pool_set(pool, base);
}

int run_pin(struct trial *trial)
{
	int device = open(PVFLUSH_DEVICE, O_RDWR | O_CLOEXEC);
	int result;

	if (device < 0)
		return failure_errno("cannot open " PVFLUSH_DEVICE);
	result = time_pool(trial, device, GIB) ?: time_pool(trial, device, 2 * MIB);
	close(device);
	return result;
}
