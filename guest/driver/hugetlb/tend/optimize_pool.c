// SPDX-License-Identifier: GPL-2.0-only
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "hugetlb/batching.h"
#include "hugetlb/static_key.h"
#include "hugetlb/tend/borrower.h"
#include "hugetlb/tend/optimize_pool.h"

/* Some pages can never be optimised, and each pass over them costs flushes. */
#define TICKS_AFTER_FAILURE (60L * HZ)

static struct borrower optimizer;
static DECLARE_COMPLETION(start_may_return);

/*
 * Held during each loan, so that no CPU hot-plug can begin. On 6.12, optimising waits for a hot-plug.
 * That waits for a change of cpuset, which may be waiting for the mmap_lock of a task at the gate.
 */
static struct mutex *hotplug_mutex;

static bool needs_optimizing(struct folio *folio)
{
	return hvo_is_enabled() && loan_is_possible(folio) &&
	       !folio_test_hugetlb_vmemmap_optimized(folio);
}

/* Each page of a batch takes a few small pages before the batch frees any. */
static unsigned int affordable_batch(struct hstate *h)
{
	return clamp_t(long, si_mem_available() / 16, 1, batch_limit(h));
}

/*
 * Reclaim would prolong the loan, and a task that waits for the loan could not obey the OOM killer.
 * So this draws on the kernel's reserves instead, as code may that is about to free far more.
 */
static void optimize_without_reclaim(struct loan *loan)
{
	unsigned int flags = memalloc_noreclaim_save();

	hugetlb_ops->optimize(loan->h, &loan->folios);
	memalloc_noreclaim_restore(flags);
}

static bool try_begin_loan(struct loan *loan, struct hstate *h)
{
	if (!mutex_trylock(hotplug_mutex))
		return false;
	if (loan_try_begin(loan, h))
		return true;

	mutex_unlock(hotplug_mutex);
	return false;
}

/* False at the stop. */
static bool begin_loan(struct loan *loan, struct hstate *h)
{
	for (unsigned long tries = 1; !try_begin_loan(loan, h); tries++) {
		if (tries == HZ)
			complete_all(&start_may_return);
		if (!borrower_pause(&optimizer, 1))
			return false;
		/* This makes prezero give way, which otherwise begins one loan after another. */
		gate_leave(gate_enter());
	}
	return true;
}

/*
 * Optimises the next batch from @pfn on, moves @pfn past it, and adds its pages to @sum. False if
 * there is no further batch.
 */
static bool optimize_batch(struct hstate *h, unsigned long *pfn, struct folio_count *sum)
{
	static unsigned long found[MAX_BATCH_PAGES];
	struct folio_count taken;
	unsigned int count = 0, limit = affordable_batch(h);
	struct loan loan;

	/* The search comes before the loan, so that no one waits for it. */
	while (count < limit && census_find(pfn, huge_page_order(h), needs_optimizing)) {
		found[count++] = *pfn;
		*pfn += pages_per_huge_page(h);
	}
	if (!count || kthread_should_stop())
		return false;

	hvo_key_hold();
	if (!begin_loan(&loan, h))
		return false;
	for (unsigned int i = 0; i < count; i++)
		loan_take(&loan, found[i], needs_optimizing);
	if (!list_empty(&loan.folios))
		optimize_without_reclaim(&loan);
	taken = count_folios(&loan.folios);
	loan_end(&loan, true);
	mutex_unlock(hotplug_mutex);

	sum->total += taken.total;
	sum->optimized += taken.optimized;
	return true;
}

static void optimize_pools(void)
{
	struct folio_count sum = { 0 };
	struct hstate *h;

	for_each_pool(h)
		for (unsigned long pfn = 0; optimize_batch(h, &pfn, &sum);)
			;

	if (!completion_done(&start_may_return) && sum.total)
		pr_info("optimised %u of %u free huge pages\n", sum.optimized, sum.total);
	complete_all(&start_may_return);
	if (sum.optimized < sum.total)
		borrower_pause(&optimizer, TICKS_AFTER_FAILURE);
}

static struct borrower optimizer = {
	.name = "pvflush-hvo",
	.wants = needs_optimizing,
	.pass = optimize_pools,
};

int optimize_pool_start(struct reason *why)
{
	static const struct symbol variable = KERNEL_VARIABLE("cpu_add_remove_lock", hotplug_mutex);
	int error;

	reinit_completion(&start_may_return);
	error = symbols_bind(&variable, 1, why) ?: borrower_start(&optimizer, why);
	if (!error)
		wait_for_completion(&start_may_return);
	return error;
}

void optimize_pool_stop(void)
{
	borrower_stop(&optimizer);
}
