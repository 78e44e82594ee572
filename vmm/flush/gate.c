// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/gate.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Everything is in one word, so marking and entering are ordered one way or the
 * other: either the marker sees INSIDE, or the vCPU's thread sees MARKED.
 */
#define INSIDE	(1U << 0)
#define MARKED	(1U << 1)
#define WAITERS (1U << 2)
#define FLAGS	(INSIDE | MARKED | WAITERS)
/* The bits above count exits, so that a waiter can tell one KVM_RUN from the next. */
#define ONE_EXIT (FLAGS + 1)

static void futex(struct gate *gate, int operation, uint32_t value)
{
	syscall(SYS_futex, &gate->state, operation, value, NULL, NULL, 0);
}

enum gate_mark gate_mark(struct gate *gate)
{
	uint32_t before = atomic_fetch_or(&gate->state, MARKED);

	if (!(before & INSIDE))
		return GATE_OUTSIDE;
	return before & MARKED ? GATE_ALREADY_KICKED : GATE_NEEDS_KICK;
}

void gate_wait(struct gate *gate)
{
	uint32_t state = atomic_load(&gate->state);
	uint32_t sleeping = state | WAITERS;

	/* Inside without a mark: it has been out since, and has seen the mark. */
	if (!(state & INSIDE) || !(state & MARKED))
		return;

	while ((state | WAITERS) == sleeping) {
		if (state == sleeping ||
		    atomic_compare_exchange_strong(&gate->state, &state, sleeping))
			futex(gate, FUTEX_WAIT_PRIVATE, sleeping);
		state = atomic_load(&gate->state);
	}
}

bool gate_try_enter(struct gate *gate)
{
	uint32_t unmarked = atomic_load(&gate->state) & ~MARKED;

	return atomic_compare_exchange_strong(&gate->state, &unmarked, unmarked | INSIDE);
}

void gate_enter_marked(struct gate *gate)
{
	/* Only this thread clears MARKED or sets INSIDE, so both bits are known. */
	atomic_fetch_xor(&gate->state, MARKED | INSIDE);
}

void gate_leave(struct gate *gate)
{
	uint32_t state = atomic_load(&gate->state);

	while (!atomic_compare_exchange_weak(&gate->state, &state,
					     (state & ~(INSIDE | WAITERS)) + ONE_EXIT))
		;
	if (state & WAITERS)
		futex(gate, FUTEX_WAKE_PRIVATE, INT_MAX);
}
