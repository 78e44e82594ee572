/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Workers are kernel threads that help a task to zero huge pages, or to allocate pages that the
 * allocator zeroes. Work on struct pages alone is too short to be worth them.
 *
 * The task (the "caller") and its workers take pieces of the job until none is left. A piece takes
 * well under a millisecond on hardware, unless the kernel has to reclaim or compact memory for it,
 * during which it can be preempted. worker_threads.h says where and when a worker may run.
 *
 * An idle vCPU may have no core of the host behind it, and memory may have no bandwidth to spare.
 * So the caller begins alone, adds workers on trial, and keeps them only if the job gets faster.
 * If all together stop being faster than one CPU, it goes on alone until the next trial.
 * That wait grows with each failure, and lasts into later jobs. A write of workers= between
 * two jobs ends it.
 *
 * Workers are optional. If none can be had, the caller does every piece itself.
 */
#ifndef PVFLUSH_WORKERS_H
#define PVFLUSH_WORKERS_H

#include <linux/hugetlb.h>
#include <linux/nodemask.h>

#include "shared/kernel/reason.h"

/*
 * Takes one piece of the work that belongs to node @nid, and does it. Returns how many pages of 2
 * MiB that was, or 0 if the node has no more. It runs on several CPUs at once, and may sleep. In a
 * worker it has none of the caller's locks, cpuset or memory policy.
 */
typedef unsigned int piece_function(void *work, int nid);

int workers_start(struct reason *why);

/* Waits for the wrappers that may be using workers. */
void workers_stop(void);

/*
 * Whether a wrapper may use workers. Once it has seen true, what they need stays until it returns.
 */
bool workers_are_on(void);

/*
 * How many workers are worth trying for zeroing @pages of 2 MiB. That is none
 * for a caller that is real-time or SCHED_IDLE, has a CPU quota or is bound to one CPU. Only for a
 * wrapper that may sleep.
 */
unsigned int workers_wanted(unsigned long pages);

/* The same for allocating @pages of the pool @h. new_gigantic.h sees to 1 GiB pages. */
unsigned int workers_for_new_pages(struct hstate *h, unsigned long pages);

/*
 * Does all pieces of @work, for each of @nodes, with up to @wanted workers. When it returns, their
 * stores are visible. Sleeps, but waits only for the pieces that workers have begun.
 */
void workers_share(piece_function *do_piece, void *work, const nodemask_t *nodes,
		   unsigned int wanted);

#endif
