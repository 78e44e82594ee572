// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kthread.h>

#include "hugetlb/batching.h"
#include "hugetlb/isolation.h"
#include "hugetlb/tend/borrower.h"
#include "hugetlb/zero/free_list.h"

/* Long enough for many pages to come back, and shorter than the restart of a service. */
#define GATHER_TICKS (HZ / 50)

/* Changed under pool_lock, and only by the start or stop of a feature. */
static LIST_HEAD(borrowers);

/* Runs under pool_lock. */
static void wake_borrowers(struct hstate *h, struct folio *folio)
{
	struct borrower *borrower;

	list_for_each_entry(borrower, &borrowers, link) {
		if (!borrower->has_work && borrower->wants(folio)) {
			WRITE_ONCE(borrower->has_work, true);
			wake_up(&borrower->wake_ups);
		}
	}
}

bool borrower_pause(struct borrower *borrower, long ticks)
{
	/* The administrator can isolate more CPUs at any time. */
	set_cpus_allowed_ptr(current, background_cpus());
	return !wait_event_idle_timeout(borrower->wake_ups, kthread_should_stop(), ticks);
}

static int make_passes(void *argument)
{
	struct borrower *borrower = argument;

	while (borrower_pause(borrower, GATHER_TICKS)) {
		/* Under the lock, so that the pass sees each page that sets has_work no more. */
		spin_lock_irq(pool_lock);
		borrower->has_work = false;
		spin_unlock_irq(pool_lock);

		borrower->pass();
		wait_event_idle(borrower->wake_ups,
				READ_ONCE(borrower->has_work) || kthread_should_stop());
	}
	return 0;
}

static int install_hooks(struct reason *why)
{
	int error = isolation_bind(why) ?: loans_start(why);

	if (error)
		return error;

	error = free_list_hooks_get(why);
	if (error)
		loans_stop();
	else
		free_list_watch(wake_borrowers);
	return error;
}

static void leave_list(struct borrower *borrower)
{
	spin_lock_irq(pool_lock);
	list_del(&borrower->link);
	spin_unlock_irq(pool_lock);
	if (!list_empty(&borrowers))
		return;

	free_list_watch(NULL);
	free_list_hooks_put();
	loans_stop();
}

int borrower_start(struct borrower *borrower, struct reason *why)
{
	int error = list_empty(&borrowers) ? install_hooks(why) : 0;

	if (error)
		return error;

	init_waitqueue_head(&borrower->wake_ups);
	spin_lock_irq(pool_lock);
	list_add(&borrower->link, &borrowers);
	spin_unlock_irq(pool_lock);

	borrower->thread = kthread_run(make_passes, borrower, "%s", borrower->name);
	error = PTR_ERR_OR_ZERO(borrower->thread);
	if (!error)
		return 0;
	leave_list(borrower);
	return refuse(why, error, "its thread cannot start (error %d)", error);
}

void borrower_stop(struct borrower *borrower)
{
	/* At idle priority, the thread could keep the caller waiting while CPUs are busy. */
	sched_set_normal(borrower->thread, 0);
	/* The thread goes first, since a loan needs the gate to its end. */
	kthread_stop(borrower->thread);
	leave_list(borrower);
}
