/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A loan gives the driver free huge pages to work on, without anyone seeing the pool change.
 *
 * A borrowed page is off its free list and lacks the flag "freed", but every counter still has it
 * as free. So whoever only reads counters sees nothing, and reserved pages can be borrowed too.
 * Whoever would touch the page waits until the loan has ended, or the loan does not begin:
 *
 *   Who                                            Waits at
 *   An allocation: fault, fallocate, fork,         the gate, a lock that hooks take for reading
 *     userfaultfd, migration, memfd pinning          around the kernel's functions that allocate
 *   A change of reservations, which can free       the gate
 *     surplus pages
 *   A resize or a demotion                         the pool's resize_lock
 *   memory_failure() and soft_offline_page()       hold_forbid()
 *   Dissolving or replacing a free page, for       the kernel's own loop, which spins until a page
 *     hot-remove or alloc_contig_range()             without references has the flag "freed"
 *
 * Nothing else takes a page from a free list, or writes to a free page's struct page. A page that
 * is freed meanwhile joins the list as ever, since its neighbours there are not on loan.
 *
 * A borrower only tries for those three locks, and never queues. So a task waits for one loan at
 * most, and may pass the gate twice, as when an allocation migrates another page. During a loan the
 * borrower must not reclaim memory, and may wait only for the remapping of the vmemmap. That needs
 * none of the locks which the waiting tasks hold, as long as no CPU hot-plug begins.
 *
 * There is one known gap. A change of reservations misses the gate if its task cannot sleep or is
 * reclaiming memory, and where 6.12 has inlined it into an error path of mmap(). That can leave free
 * surplus pages.
 */
#ifndef PVFLUSH_LOAN_H
#define PVFLUSH_LOAN_H

#include "hugetlb/tend/census.h"
#include "shared/kernel/reason.h"

/* Loans may be made between these two calls, which need the feature hvo to be on. Both sleep. */
int loans_start(struct reason *why);
void loans_stop(void);

/* The kernel's pools, once loans_start() has succeeded. */
extern struct hstate *pools;

/* Leaves out the pools that have no free page, which spares a search of all memory. */
#define for_each_pool(h)                                        \
	for ((h) = pools; (h) < pools + HUGE_MAX_HSTATE; (h)++) \
		if (READ_ONCE((h)->free_huge_pages))

/* True for a page that is neither in use nor poisoned, even if it is on loan. */
bool loan_is_possible(struct folio *folio);

struct loan {
	struct hstate *h;
	struct list_head folios;
};

/* None of these four sleeps. There is one loan at a time. */
bool loan_try_begin(struct loan *loan, struct hstate *h);

/* Adds the page at @pfn to the loan and returns it, if it is free and passes @filter. */
struct folio *loan_take(struct loan *loan, unsigned long pfn, folio_filter *filter);

/* True if someone waits at the gate or in hold_forbid(). */
bool loan_is_recalled(void);

/* If @use_first, the pages will be allocated before the other free pages, and otherwise after. */
void loan_end(struct loan *loan, bool use_first);

/*
 * Waits for the loan in progress, and lets none begin until gate_leave(), which takes the result. A
 * task that cannot sleep or is reclaiming memory is let through at once.
 */
bool gate_enter(void);
void gate_leave(bool entered);

#endif
