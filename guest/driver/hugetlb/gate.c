// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>

#include "hugetlb/gate.h"

bool gate_try_enter(struct gate *gate)
{
	atomic_inc(&gate->inside);
	/* Pairs with gate_close(): each side counts itself first, so at least one sees the other. */
	smp_mb__after_atomic();
	/* Pairs with gate_open(): whoever gets in finds the closers' work done. */
	if (!atomic_read_acquire(&gate->closers))
		return true;

	gate_leave(gate);
	return false;
}

void gate_leave(struct gate *gate)
{
	/* A full barrier: a closer that reads zero finds our work done. */
	if (atomic_dec_and_test(&gate->inside))
		wake_up_all(&gate->emptied);
}

void gate_close(struct gate *gate, bool interruptible)
{
	atomic_inc(&gate->closers);
	/* Pairs with gate_try_enter(). */
	smp_mb__after_atomic();
	if (interruptible)
		wait_event_interruptible(gate->emptied, !atomic_read_acquire(&gate->inside));
	else
		wait_event(gate->emptied, !atomic_read_acquire(&gate->inside));
}

void gate_open(struct gate *gate)
{
	atomic_dec_return_release(&gate->closers);
}
