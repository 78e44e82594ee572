/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate that a vCPU's thread passes on its way into KVM_RUN. Any thread can
 * mark it; a marked vCPU is brought out, and cannot go back in without seeing
 * the mark. There is no lock. tests/flush/model/lazy.pml models the protocol.
 */
#ifndef PVFLUSH_VMM_FLUSH_GATE_H
#define PVFLUSH_VMM_FLUSH_GATE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zero to begin with. */
struct gate {
	_Atomic uint32_t state;
};

enum gate_mark {
	GATE_OUTSIDE, /* there is nothing more to do */
	GATE_NEEDS_KICK, /* inside: kick it, then wait */
	GATE_ALREADY_KICKED, /* inside, and an earlier marker does the kicking: wait */
};

enum gate_mark gate_mark(struct gate *gate);

/* Returns once the KVM_RUN that was marked, if there is one, has ended. */
void gate_wait(struct gate *gate);

/* The rest is for the vCPU's own thread. */

/* False if the gate is marked: do what the mark stands for, then gate_enter_marked(). */
bool gate_try_enter(struct gate *gate);

/* Clears the mark, which answers everyone who has set it up to this moment. */
void gate_enter_marked(struct gate *gate);

/* Harmless if the thread had not entered. */
void gate_leave(struct gate *gate);

#endif
