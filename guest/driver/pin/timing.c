// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/version.h>

#include "pin/pin.h"
#include "pin/timing.h"

#define YIELD_PAGES 4096
#define PIN_FLAGS   (FOLL_WRITE | FOLL_LONGTERM)

static long pin_pages(unsigned long address, unsigned long count, struct page **pages)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
	return pin_user_pages(address, count, PIN_FLAGS, pages, NULL);
#else
	return pin_user_pages(address, count, PIN_FLAGS, pages);
#endif
}

/* Returns how many of @total pages it has pinned. */
static unsigned long pin_range(const struct pvflush_pin_timing *timing, unsigned long total,
			       struct page **pages)
{
	unsigned long done = 0;

	mmap_read_lock(current->mm);
	while (done < total) {
		long pinned =
			pin_pages(timing->address + done * PAGE_SIZE,
				  min_t(u64, timing->pages_per_call, total - done), pages + done);

		if (pinned <= 0)
			break;
		done += pinned;
		/* Linux 6.1 never yields within a hugetlb mapping. The rare yield costs little. */
		if (done % YIELD_PAGES == 0)
			cond_resched();
	}
	mmap_read_unlock(current->mm);
	return done;
}

static void unpin_range(const struct pvflush_pin_timing *timing, unsigned long total,
			struct page **pages)
{
	for (unsigned long done = 0, count; done < total; done += count) {
		count = min_t(u64, timing->pages_per_call, total - done);
		unpin_user_pages_dirty_lock(pages + done, count, true);
		cond_resched();
	}
}

static int time_range(struct pvflush_pin_timing *timing)
{
	unsigned long pinned, total = timing->length >> PAGE_SHIFT;
	/* Zeroed, so that the host's faults on the array fall outside the timing. */
	struct page **pages =
		kvcalloc(total, sizeof(struct page *), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	u64 start;

	if (!pages)
		return -ENOMEM;

	start = ktime_get_ns();
	pinned = pin_range(timing, total, pages);
	timing->pin_ns = ktime_get_ns() - start;

	start = ktime_get_ns();
	unpin_range(timing, pinned, pages);
	timing->unpin_ns = ktime_get_ns() - start;

	kvfree(pages);
	return pinned == total ? 0 : -EFAULT;
}

int pin_time_kernel(struct pvflush_pin_timing *timing)
{
	struct pin *pin;
	int error;

	if (!timing->pages_per_call)
		return -EINVAL;

	/* The driver's own pin checks the range, charges for it, and keeps every page in place. */
	pin = pin_create(timing->address, timing->length);
	if (IS_ERR(pin))
		return (int)PTR_ERR(pin);

	error = time_range(timing);
	pin_destroy(pin);
	return error;
}
