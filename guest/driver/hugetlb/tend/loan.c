// SPDX-License-Identifier: GPL-2.0-only
#include <linux/percpu-rwsem.h>
#include <linux/rwsem.h>

#include "core/support.h"
#include "hugetlb/batching.h"
#include "hugetlb/hold.h"
#include "hugetlb/tend/loan.h"

struct hstate *pools;

static DECLARE_RWSEM(gate);
static struct hook_set *installed;

/* Loans */

bool loan_is_possible(struct folio *folio)
{
	return !folio_ref_count(folio) && !folio_test_hwpoison(folio);
}

/* A resize of another pool can hold up the remapping, and so the loan, for as long as it lasts. */
static bool is_any_pool_resized(void)
{
	for (struct hstate *h = pools; h < pools + HUGE_MAX_HSTATE; h++)
		if (mutex_is_locked(&h->resize_lock))
			return true;
	return false;
}

bool loan_try_begin(struct loan *loan, struct hstate *h)
{
	if (is_any_pool_resized() || !hold_try_begin())
		return false;
	if (!mutex_trylock(&h->resize_lock))
		goto end_hold;
	if (!down_write_trylock(&gate))
		goto unlock;

	loan->h = h;
	INIT_LIST_HEAD(&loan->folios);
	return true;

unlock:
	mutex_unlock(&h->resize_lock);
end_hold:
	hold_end();
	return false;
}

struct folio *loan_take(struct loan *loan, unsigned long pfn, folio_filter *filter)
{
	struct folio *folio;

	spin_lock_irq(pool_lock);
	folio = census_folio_at(pfn, huge_page_order(loan->h), filter);
	/* On Linux 6.1 a page keeps the flag as it leaves the pool, but it gains a reference. */
	if (folio && folio_test_hugetlb_freed(folio) && loan_is_possible(folio)) {
		folio_clear_hugetlb_freed(folio);
		list_move_tail(&folio->lru, &loan->folios);
	} else {
		folio = NULL;
	}
	spin_unlock_irq(pool_lock);
	return folio;
}

bool loan_is_recalled(void)
{
	return rwsem_is_contended(&gate) || hold_must_end();
}

void loan_end(struct loan *loan, bool use_first)
{
	struct folio *folio, *next;

	spin_lock_irq(pool_lock);
	list_for_each_entry_safe(folio, next, &loan->folios, lru) {
		struct list_head *free_list = &loan->h->hugepage_freelists[folio_nid(folio)];

		if (use_first)
			list_move(&folio->lru, free_list);
		else
			list_move_tail(&folio->lru, free_list);
		folio_set_hugetlb_freed(folio);
	}
	spin_unlock_irq(pool_lock);

	up_write(&gate);
	mutex_unlock(&loan->h->resize_lock);
	hold_end();
}

/* The gate */

bool gate_enter(void)
{
	/* Reclaim must not wait, and the remapping for a loan may be waiting for it. */
	if (!preemptible() || rcu_preempt_depth() || current->flags & PF_MEMALLOC)
		return false;
	down_read(&gate);
	return true;
}

void gate_leave(bool entered)
{
	if (entered)
		up_read(&gate);
}

/*
 * The parameters of the functions that allocate change even within a series of Linux. The wrapper
 * does not look at them, so it passes on all six registers in which they can travel.
 */
#define DEFINE_GATED_HOOK(name)                                                   \
	DEFINE_HOOK(long, name, (long a, long b, long c, long d, long e, long f), \
		    (a, b, c, d, e, f))                                           \
	{                                                                         \
		long result;                                                      \
                                                                                  \
		down_read(&gate);                                                 \
		result = call_original(name)(a, b, c, d, e, f);                   \
		up_read(&gate);                                                   \
		return result;                                                    \
	}

DEFINE_GATED_HOOK(alloc_hugetlb_folio)
DEFINE_GATED_HOOK(alloc_hugetlb_folio_nodemask)
DEFINE_GATED_HOOK(alloc_hugetlb_folio_reserve)

/* Hooks each function that leads to dequeue_hugetlb_folio_nodemask(), where it can still sleep. */
static int install_gate(struct reason *why)
{
	struct hook hooks[] = {
		HOOK(alloc_hugetlb_folio),
		HOOK(alloc_hugetlb_folio_nodemask),
		HOOK(alloc_hugetlb_folio_reserve),
		{},
	};

	/* Lockdep would report nested readers, which only a writer that queues could block. */
	lockdep_set_novalidate_class(&gate);

	for (struct hook *hook = hooks; hook->entry; hook++)
		hook->original.prototype = ANY_PROTOTYPE;

	/*
	 * Linux 6.12.123 and 7.3 have moved the work into inner functions, and not every caller passes
	 * the outer one. The innermost that the kernel has gets the hook.
	 */
	hook_prefer_name(&hooks[0], "__alloc_hugetlb_folio");
	hook_prefer_name(&hooks[0], "hugetlb_alloc_folio");
	/* Linux 6.1 has older names, and no pinning of a memfd. */
	if (hook_prefer_name(&hooks[0], "alloc_huge_page") &&
	    hook_prefer_name(&hooks[1], "alloc_huge_page_nodemask"))
		hooks[2] = (struct hook){};

	return hooks_install(HOOK_TABLES(hooks), &installed, why);
}

static struct mutex **fault_mutexes;
static int *fault_mutex_count;
static struct percpu_rw_semaphore *fork_lock;
static struct mutex *poison_mutex;

static void wait_for_holder(struct mutex *mutex)
{
	mutex_lock(mutex);
	mutex_unlock(mutex);
}

/* An allocation or a poisoning that began before its hook was in place does not wait for loans. */
static void wait_for_earlier_calls(void)
{
	/* This outlasts each call that does not sleep before it reaches its page. */
	synchronize_rcu_tasks();

	/* An allocation for a mapping can sleep. It holds a fault mutex, or is part of a fork(). */
	for (int i = 0; i < *fault_mutex_count; i++)
		wait_for_holder(&(*fault_mutexes)[i]);
	percpu_down_write(fork_lock);
	percpu_up_write(fork_lock);

	if (poison_mutex)
		wait_for_holder(poison_mutex);
}

int loans_start(struct reason *why)
{
	static const struct symbol variables[] = {
		KERNEL_VARIABLE("hstates", pools),
		KERNEL_VARIABLE("hugetlb_fault_mutex_table", fault_mutexes),
		KERNEL_VARIABLE("num_fault_mutexes", fault_mutex_count),
		KERNEL_VARIABLE("dup_mmap_sem", fork_lock),
#ifdef CONFIG_MEMORY_FAILURE
		KERNEL_VARIABLE("mf_mutex", poison_mutex),
#endif
	};
	static const struct layout layouts[] = {
		OFFSET_OF(hstate, resize_lock),
		OFFSET_OF(hstate, hugepage_freelists),
		VALUE_OF(hugetlb_page_flags, HPG_freed),
		{},
	};
	/* No test can show that a kernel has no way to its free lists besides those in loan.h. */
	int error = support_check_reviewed(why);

	/* gate_enter() must be able to tell whether its task can sleep. */
	if (!error && !IS_ENABLED(CONFIG_PREEMPT_COUNT))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without CONFIG_PREEMPT_COUNT");

	error = error ?: symbols_bind(variables, ARRAY_SIZE(variables), why);
	error = error ?: kernel_types_check_layouts(layouts, why);
	error = error ?: install_gate(why);
	if (!error)
		wait_for_earlier_calls();
	return error;
}

void loans_stop(void)
{
	hooks_remove(installed);
}
