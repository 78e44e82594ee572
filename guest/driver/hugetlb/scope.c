// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "hugetlb/scope.h"

#define BUCKET_BITS 6

/*
 * A module cannot add a field to task_struct, so scopes are hashed by task. During a search, the
 * lock keeps other tasks from closing their scopes and leaving those stack frames. No interrupt
 * takes the lock, but a task may take it while holding one that interrupts do take, so interrupts
 * must be off.
 */
static struct bucket {
	raw_spinlock_t lock;
	struct hlist_head scopes;
} ____cacheline_aligned buckets[1 << BUCKET_BITS] = {
	[0 ...(1 << BUCKET_BITS) - 1] = { .lock = __RAW_SPIN_LOCK_UNLOCKED(buckets.lock) },
};

static struct bucket *own_bucket(void)
{
	return &buckets[hash_ptr(current, BUCKET_BITS)];
}

void scope_open(struct scope *scope, enum scope_kind kind, struct hstate *h)
{
	struct bucket *bucket = own_bucket();
	unsigned long irq_flags;

	*scope = (struct scope){ .kind = kind, .h = h, .task = current };
	raw_spin_lock_irqsave(&bucket->lock, irq_flags);
	hlist_add_head(&scope->link, &bucket->scopes);
	raw_spin_unlock_irqrestore(&bucket->lock, irq_flags);
}

void scope_close(struct scope *scope)
{
	struct bucket *bucket = own_bucket();
	unsigned long irq_flags;

	raw_spin_lock_irqsave(&bucket->lock, irq_flags);
	hlist_del(&scope->link);
	raw_spin_unlock_irqrestore(&bucket->lock, irq_flags);
}

struct scope *scope_current(void)
{
	struct bucket *bucket = own_bucket();
	unsigned long irq_flags;
	struct scope *scope;

	/* A task sees its own scopes without the lock, so an empty bucket is a sure answer. */
	if (!in_task() || hlist_empty(&bucket->scopes))
		return NULL;

	raw_spin_lock_irqsave(&bucket->lock, irq_flags);
	hlist_for_each_entry(scope, &bucket->scopes, link)
		if (scope->task == current)
			break;
	raw_spin_unlock_irqrestore(&bucket->lock, irq_flags);
	return scope;
}

struct scope *scope_find(enum scope_kind kind, const struct hstate *h)
{
	struct scope *scope = scope_current();

	return scope && scope->kind == kind && scope->h == h ? scope : NULL;
}
