/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps two kinds of work apart, while any number of tasks do the same kind at once. One kind
 * enters the gate. It never waits: if the gate is closed, it takes another way. The other kind
 * closes the gate, and waits for those inside.
 *
 * An rwsem would not do, as its writers also wait for each other, under locks that we do not know.
 */
#ifndef PVFLUSH_GATE_H
#define PVFLUSH_GATE_H

#include <linux/atomic.h>
#include <linux/wait.h>

struct gate {
	atomic_t inside;
	atomic_t closers;
	wait_queue_head_t emptied;
};

#define DEFINE_GATE(name) \
	static struct gate name = { .emptied = __WAIT_QUEUE_HEAD_INITIALIZER((name).emptied) }

bool gate_try_enter(struct gate *gate);
void gate_leave(struct gate *gate);

/* Sleeps. Needs gate_open() even if a signal has cut an interruptible wait short. */
void gate_close(struct gate *gate, bool interruptible);
void gate_open(struct gate *gate);

/* A hint for a task inside that someone is waiting for it. */
static inline bool gate_is_closing(const struct gate *gate)
{
	return atomic_read(&gate->closers);
}

#endif
