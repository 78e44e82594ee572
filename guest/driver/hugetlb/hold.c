// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "hugetlb/hold.h"

/*
 * Not an rwsem, whose writers would also wait for each other: offlining comes here with a lock
 * held that memory_failure() takes.
 */
static atomic_t holders;
static atomic_t forbidders;
static DECLARE_WAIT_QUEUE_HEAD(no_holders);

bool hold_try_begin(void)
{
	atomic_inc(&holders);
	/* Pairs with hold_forbid(): each side counts itself first, so at least one sees the other. */
	smp_mb__after_atomic();
	/* Pairs with hold_allow(): a batch that may begin finds the other side's work done. */
	if (!atomic_read_acquire(&forbidders))
		return true;

	hold_end();
	return false;
}

void hold_end(void)
{
	/* A full barrier: whoever reads zero finds our pages published. */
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
 * Its callers hold no lock, so it can wait for a batch. A batch must not wait for it in turn:
 * mmap() holds the mmap_lock that it takes to signal the process.
 */
DEFINE_HOOK(int, memory_failure, (unsigned long pfn, int flags), (pfn, flags))
{
	int result;

	hold_forbid(false);
	result = call_original(memory_failure)(pfn, flags);
	hold_allow();
	return result;
}

const struct hook hold_hooks[] = { HOOK(memory_failure), {} };
#else
const struct hook hold_hooks[] = { {} };
#endif
