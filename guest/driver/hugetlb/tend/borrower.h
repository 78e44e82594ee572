/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A borrower is a kernel thread that does one kind of work on free huge pages, by loans. It makes a
 * pass over the pools when it starts, and another whenever a page that needs the work has joined a
 * free list. Otherwise it sleeps without a timer. It runs only on CPUs that are not isolated.
 */
#ifndef PVFLUSH_BORROWER_H
#define PVFLUSH_BORROWER_H

#include <linux/wait.h>

#include "hugetlb/tend/loan.h"

struct borrower {
	const char *name;
	/* Whether a page needs the work. False unless loan_is_possible(). */
	folio_filter *wants;
	/* Does the work on all pools. Must return soon after kthread_should_stop(). */
	void (*pass)(void);

	/* Set by borrower_start(). */
	struct task_struct *thread;

	/* The rest is private. */
	wait_queue_head_t wake_ups;
	bool has_work;
	struct list_head link;
};

/* For the start and the stop of a feature that needs the feature hvo. */
int borrower_start(struct borrower *borrower, struct reason *why);
void borrower_stop(struct borrower *borrower);

/* For a pass: sleeps for @ticks, or until the stop. False if the pass must end. */
bool borrower_pause(struct borrower *borrower, long ticks);

#endif
