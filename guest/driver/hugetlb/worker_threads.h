/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel threads behind workers.h. They exist beforehand, because a fault or an mmap() cannot
 * safely start one: fork waits for a lock whose holder may be waiting for the caller's mmap_lock.
 * No process can notice them, since they share nothing with it.
 *
 * A task (the "caller") borrows a worker, may start and dismiss it any number of times, and then
 * gives it back. A worker must not harm its neighbours:
 *
 * - It starts on an idle CPU, and keeps to those that the caller may use at that moment and that
 *   are not isolated.
 * - It takes a step only while no other task wants its CPU, and the scheduler may move it.
 * - One that has lost its CPU in the middle of a step finishes on the caller's, isolated or not. On
 *   PREEMPT_RT, it cannot move while it holds one of the kernel's spinlocks.
 * - It has the caller's nice value, or 0 if that is negative.
 * - Its time goes to cpu_cgroup_add_usage().
 */
#ifndef PVFLUSH_WORKER_THREADS_H
#define PVFLUSH_WORKER_THREADS_H

#include <linux/types.h>

#include "shared/kernel/reason.h"

/* On the whole machine. A machine with fewer CPUs has one for each CPU but the first. */
#define MAX_WORKERS 31

struct worker;

/* A short piece of work, which may sleep. False means that no more is left. */
typedef bool worker_step(void *argument);

/* Stop the threads only when none is borrowed, or can be any more. */
int worker_threads_start(struct reason *why);
void worker_threads_stop(void);

/*
 * An idle CPU on which the current task's worker may start, or -1. An idle core is preferred, and
 * after that the node @nid.
 */
int worker_find_cpu(int nid);

/* NULL if other tasks have them all. Never waits. */
struct worker *worker_borrow(void);

/*
 * Has @worker call @step, on @cpu at first, until that returns false or @worker is dismissed. Does
 * nothing if @cpu has just gone offline.
 */
void worker_start(struct worker *worker, int cpu, worker_step *step, void *argument);

/* Whether the host keeps the vCPU of @worker waiting at this moment. Not every host tells. */
bool worker_lacks_core(const struct worker *worker);

/* @worker ends the step that it is in, and takes no other. Does not wait. */
void worker_dismiss(struct worker *worker);

/* Dismisses @worker, and waits for the step that it is in. Its stores are then visible. */
void worker_give_back(struct worker *worker);

#endif
