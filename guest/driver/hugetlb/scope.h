/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scope tells the hooks on inner kernel functions what the current task is in the middle of. It
 * lives on the stack of the wrapper around the outer function, and only its own task uses it.
 */
#ifndef PVFLUSH_SCOPE_H
#define PVFLUSH_SCOPE_H

#include <linux/hugetlb.h>
#include <linux/list.h>

enum scope_kind {
	SCOPE_RESIZE, /* a write to nr_hugepages */
	SCOPE_NEW_PAGE, /* the allocation of one page for a batch */
	SCOPE_CONTIGUOUS, /* the page allocator's taking of a 1 GiB range */
	SCOPE_DEMOTE, /* a write to demote */
	SCOPE_RESERVE, /* a change of the pool's reservations, as by mmap() */
	SCOPE_REMAP, /* the kernel's optimising or restoring of a batch */
	SCOPE_FREE, /* the freeing of a list of pages */
};

struct scope {
	enum scope_kind kind;
	/* The pool that is worked on. NULL for a demotion, which works on two, and for a range. */
	struct hstate *h;
	/*
	 * While set, the kernel's optimisation of each new page is skipped, for a batch to do
	 * later.
	 */
	bool collecting;
	/* For SCOPE_REMAP: this task's RCU grace periods are expedited. */
	bool expedite;
	/* Linux 6.1 frees a list page by page. This many of its next pages are restored already. */
	unsigned int restored_ahead;

	struct task_struct *task;
	struct hlist_node link;
};

/* In task context only. Scopes nest: reclaim can do hugetlb work inside an allocation. */
void scope_open(struct scope *scope, enum scope_kind kind, struct hstate *h);
void scope_close(struct scope *scope);

/* The task's innermost scope. NULL if it has none, and in an interrupt. */
struct scope *scope_current(void);

/* The task's innermost scope if that is of @kind and for the pool @h, or else NULL. */
struct scope *scope_find(enum scope_kind kind, const struct hstate *h);

#endif
