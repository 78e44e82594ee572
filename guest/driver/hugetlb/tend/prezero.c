// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kthread.h>
#include <linux/sched/stat.h>
#include <linux/string.h>
#include <uapi/linux/sched/types.h>

#include "core/stats.h"
#include "hugetlb/isolation.h"
#include "hugetlb/tend/borrower.h"
#include "hugetlb/tend/prezero.h"
#include "hugetlb/zero/marks.h"

#define MAX_PAUSE_TICKS (HZ / 2L)

static struct borrower zeroer;

static bool needs_zeroing(struct folio *folio)
{
	return loan_is_possible(folio) && marks_zero_bytes(folio) < folio_size(folio);
}

static bool is_cpu_spare(void)
{
	return single_task_running() && cpumask_test_cpu(smp_processor_id(), background_cpus());
}

/* Zeroes a borrowed page from its mark up to the next 2 MiB. False if it had to stop short. */
static bool extend_mark(struct folio *folio)
{
	size_t start = marks_zero_bytes(folio), end = ALIGN(start + 1, PMD_SIZE), at;

	for (at = start; at < end && is_cpu_spare() && !loan_is_recalled(); at += PAGE_SIZE)
		memcpy_flushcache(folio_address(folio) + at, empty_zero_page, PAGE_SIZE);
	/* Stores that bypass the caches are not ordered before the mark's without a fence. */
	wmb();

	marks_extend(folio, start, at - start);
	stat_add(STAT_ZERO_AHEAD_BYTES, at - start);
	/* There may have been no memory for the mark. */
	return marks_zero_bytes(folio) == end;
}

/* Makes one loan of the page at @pfn, or moves @pfn on if that is not free. False to give way. */
static bool zero_piece(struct hstate *h, unsigned long *pfn)
{
	bool may_go_on = true;
	struct folio *folio;
	struct loan loan;

	if (!is_cpu_spare() || !loan_try_begin(&loan, h))
		return false;

	folio = loan_take(&loan, *pfn, needs_zeroing);
	if (folio)
		may_go_on = extend_mark(folio);
	else
		*pfn += pages_per_huge_page(h);
	loan_end(&loan, folio && !needs_zeroing(folio));
	return may_go_on;
}

static void zero_pool(struct hstate *h)
{
	unsigned long pfn = 0;
	long pause = 0;

	while (!kthread_should_stop() && census_find(&pfn, huge_page_order(h), needs_zeroing)) {
		bool may_go_on;

		preempt_disable();
		may_go_on = zero_piece(h, &pfn);
		preempt_enable();

		/* A brief interruption costs a tick. A busy machine has two wake-ups a second. */
		pause = may_go_on ? 0 : min(2 * pause + 1, MAX_PAUSE_TICKS);
		if (pause)
			borrower_pause(&zeroer, pause);
	}
}

static void zero_pools(void)
{
	struct hstate *h;

	for_each_pool(h)
		zero_pool(h);
}

static struct borrower zeroer = {
	.name = "pvflush-prezero",
	.wants = needs_zeroing,
	.pass = zero_pools,
};

int prezero_start(struct reason *why)
{
	static const struct sched_attr idle = { .sched_policy = SCHED_IDLE };
	int error;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return refuse(why, -EOPNOTSUPP,
			      "the kernel is real-time, and this works with preemption off");

	error = borrower_start(&zeroer, why);
	if (!error)
		sched_setattr_nocheck(zeroer.thread, &idle);
	return error;
}

void prezero_stop(void)
{
	borrower_stop(&zeroer);
}
