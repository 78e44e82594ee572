/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Workers are threads that help a task to resize a pool. The task (the "caller") and its workers
 * take pieces of the work until none is left. A piece takes well under a millisecond on hardware,
 * unless the kernel has to reclaim or compact memory for it, during which it can be preempted.
 *
 * Workers must not harm their neighbours:
 *
 * - They are threads of the caller's process, as io_uring's are. So they have its cgroups, its nice
 *   value and its memory policy, and their time counts as its own.
 * - One starts only on an idle CPU that the caller may use, and that is not isolated.
 * - It takes a piece only while no other task wants its CPU, and the scheduler may move it.
 * - One that has lost its CPU in the middle of a piece finishes on the caller's. On
 *   PREEMPT_RT, it cannot move while it holds one of the kernel's spinlocks.
 *
 * Workers are optional. If none can be started, the caller does every piece itself.
 */
#ifndef PVFLUSH_WORKERS_H
#define PVFLUSH_WORKERS_H

#include <linux/nodemask.h>

#include "hugetlb/batching.h"

/* The most huge pages in a piece that needs no zeroing. */
#define PIECE_FOLIOS 16U

/*
 * Takes one piece of the work that belongs to node @nid, and does it. Returns how many huge pages
 * that was, or 0 if the node has no more. It runs on several CPUs at once, and may sleep.
 */
typedef unsigned int piece_function(void *work, int nid);

int workers_bind(struct reason *why);

/*
 * Whether a wrapper may use workers. Once it has seen true, what they need stays until it returns.
 */
bool workers_are_on(void);
void workers_set_on(bool on);

enum work_kind {
	WORK_ZERO,
	WORK_RESTORE,
	WORK_ALLOCATE_OR_FREE
};

/*
 * How many workers are worth starting for that @kind of work on @pages huge pages. That is none
 * outside a SCOPE_RESIZE, and none for 1 GiB pages or a real-time caller.
 */
unsigned int workers_wanted(struct hstate *h, unsigned long pages, enum work_kind kind);

/*
 * Does all pieces of @work, for each of @nodes, with up to @wanted workers. When it returns, their
 * stores are visible. Sleeps.
 */
void workers_share(piece_function *do_piece, void *work, const nodemask_t *nodes,
		   unsigned int wanted);

/* For work on a run of pages: cuts the next piece off @rest, which the caller has locked. */
struct folio_run cut_piece(struct folio_run *rest);

#endif
