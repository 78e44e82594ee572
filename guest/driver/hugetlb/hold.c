// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "hugetlb/hold.h"

/*
 * The batches that hold pages back, and the tasks that wait for them to end. An rwsem would make
 * those tasks wait for each other too, and deadlock: offlining holds a lock that memory_failure()
 * takes.
 */
static atomic_t holders;
static atomic_t forbidders;
static DECLARE_WAIT_QUEUE_HEAD(no_holders);

bool hold_try_begin(void)
{
	atomic_inc(&holders);
	/*
	 * Pairs with hold_forbid(): each side counts itself first, so at least one sees the other.
	 */
	smp_mb__after_atomic();
	/* Pairs with hold_allow(): a batch that may begin finds the poisoning or offlining done. */
	if (!atomic_read_acquire(&forbidders))
		return true;

	hold_end();
	return false;
}

void hold_end(void)
{
	/* A full barrier: whoever reads zero finds this batch's pages in the pool. */
	if (atomic_dec_and_test(&holders))
		wake_up_all(&no_holders);
}

bool hold_must_end(void)
{
	return atomic_read(&forbidders);
}

/* Not inlined, so that a task's stack shows what it waits for. */
noinline void hold_forbid(bool interruptible)
{
	atomic_inc(&forbidders);
	/* Pairs with hold_try_begin(). */
	smp_mb__after_atomic();
	if (interruptible)
		wait_event_interruptible(no_holders, !atomic_read_acquire(&holders));
	else
		wait_event(no_holders, !atomic_read_acquire(&holders));
}

void hold_allow(void)
{
	atomic_dec_return_release(&forbidders);
}

#ifdef CONFIG_MEMORY_FAILURE
/*
 * The callers of memory_failure() hold no lock, so it can wait for a batch. A batch must never wait
 * for it in turn: mmap() holds the mmap_lock, which memory_failure() takes to signal a process.
 */
DEFINE_HOOK(int, memory_failure, (unsigned long pfn, int flags), (pfn, flags))
{
	int result;

	hold_forbid(false);
	result = call_original(memory_failure)(pfn, flags);
	hold_allow();
	return result;
}

DEFINE_HOOK(int, soft_offline_page, (unsigned long pfn, int flags), (pfn, flags))
{
	int result;

	hold_forbid(false);
	result = call_original(soft_offline_page)(pfn, flags);
	hold_allow();
	return result;
}

const struct hook hold_hooks[] = { HOOK(memory_failure), HOOK(soft_offline_page), {} };
#else
const struct hook hold_hooks[] = { {} };
#endif
