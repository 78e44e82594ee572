/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scope tells the hooks on inner kernel functions what the task is in the middle of. It lives
 * on the stack of the wrapper around the outer function, and only its own task uses it.
 */
#ifndef PVFLUSH_SCOPE_H
#define PVFLUSH_SCOPE_H

#include <linux/hugetlb.h>
#include <linux/list.h>

enum scope_kind {
	SCOPE_RESIZE,
	SCOPE_NEW_PAGE,
	SCOPE_DEMOTE,
	SCOPE_RESERVE,
	SCOPE_FREE
};

struct scope {
	enum scope_kind kind;
	/* The pool that is worked on. NULL for a demotion, which works on two. */
	struct hstate *h;
	/* While set, the kernel's optimisation of a new page is left out, for a batch to do. */
	bool collecting;
	/* Where the kernel frees a list page by page, how many of the next pages that the kernel frees have been dealt with. */
	unsigned int prepared;

	struct task_struct *task;
	struct hlist_node link;
};

/* In task context only. Scopes nest: reclaim can do hugetlb work inside an allocation. */
void scope_open(struct scope *scope, enum scope_kind kind, struct hstate *h);
void scope_close(struct scope *scope);

/* The task's innermost scope. NULL if it has none, and in an interrupt. */
struct scope *scope_current(void);

/* The same, if it is of @kind and for the pool @h. */
struct scope *scope_find(enum scope_kind kind, const struct hstate *h);

#endif
