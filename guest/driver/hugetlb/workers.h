/* SPDX-License-Identifier: GPL-2.0-only */
/* A crew is a task that has much to do, and workers on other CPUs that take pieces of it. */
#ifndef PVFLUSH_CREW_H
#define PVFLUSH_CREW_H

#include <linux/nodemask.h>

#include "hugetlb/batching.h"

#define PIECE_FOLIOS 16U

/*
 * Takes one piece of @job that belongs to node @nid, and does it. Returns the huge pages that it
 * dealt with, or 0 if that node has no more. It runs on several CPUs at once, and may sleep.
 */
typedef unsigned int crew_step(void *job, int nid);

int crew_start(struct reason *why);
/* Waits for the wrappers that may have a crew. */
void crew_stop(void);

/* Whether a wrapper may use a crew. Once it has seen true, that holds until it returns. */
bool crew_is_ready(void);

/* How many CPUs, the task's included, are to share the work on @pages, which may have to be zeroed. */
unsigned int crew_size(struct hstate *h, unsigned long pages, bool zeroing);

/* Returns once every node's pieces are done, and their stores are visible. Sleeps. */
void crew_run(crew_step *step, void *job, const nodemask_t *nodes, unsigned int size);

/* For a job that is a run: takes a few pages off the start of @rest, under the job's own lock. */
struct folio_run crew_take_piece(struct folio_run *rest);

#endif
