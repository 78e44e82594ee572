/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the driver knows of the contents of huge pages. A wrong answer hands a process another's
 * data, so nothing here depends on knowing who can write to a page. Only one unbroken sequence of
 * events lets the kernel's zeroing be skipped, and any other event ends the page's record:
 *
 *   allocated for the pool        enqueued            dequeued          marks_spend()
 *   ----------------------> NEW ----------> MARKED ----------> TAKEN ---------------> skip
 *                                             ^                  ^
 *                             marks_extend() -'                  '- allocated for any other purpose
 *
 *   NEW     The page allocator has zeroed the page for a grow or a reservation, which still holds it.
 *   MARKED  The page is free in the pool. Its mark tells how many of its first bytes are zero.
 *   TAKEN   A task has got the page while all of it was zero.
 *
 * A mark is thus valid only while its page is free. It ends as the page leaves the free list, and a
 * page that someone has had cannot come back with one: its record ends with its last reference, and
 * once more as it is enqueued. So a way out or in that has no hook costs only a zeroing.
 *
 * Only the task that got a TAKEN page can skip its zeroing: once, and before the page is mapped, in a
 * file or pinned. Whoever fills a page in another way, as copy on write, userfaultfd and migration
 * do, never asks.
 *
 * The records are the driver's own, and are found by page frame and size. So they outlast HVO's copy
 * of a struct page, and a loan during which the driver itself unlinks a free page. They exist only
 * while every enum marks_condition holds. A record is also left out if there is no memory for it.
 *
 * All functions but marks_set_condition() may be called in an interrupt, and under pool_lock.
 */
#ifndef PVFLUSH_MARKS_H
#define PVFLUSH_MARKS_H

#include <linux/mm_types.h>

enum marks_condition {
	MARKS_WANTED, /* the feature zero_once is on */
	MARKS_HOOKED, /* the hooks of free_list.h are in place */
	MARKS_CONDITION_COUNT
};

/* When a condition ends, so does every record. Only for the start or stop of a feature. */
void marks_set_condition(enum marks_condition condition, bool holds);

/* How many of a free page's first bytes are zero. A mere hint, unless the caller keeps it free. */
size_t marks_zero_bytes(struct folio *folio);

/*
 * Records that the caller has zeroed @length bytes at @offset of a free page. The page must have
 * stayed free, and out of everyone else's reach, from before the zeroing until this call returns.
 * Does nothing unless @offset is marks_zero_bytes().
 */
void marks_extend(struct folio *folio, size_t offset, size_t length);

/*
 * The current task has just got @folio from the page allocator, and has proof that it is zero. With
 * @for_pool, the page's next stop must be a free list.
 */
void marks_note_zeroed(struct folio *folio, bool for_pool);

/* These two are called under pool_lock, as the page joins and leaves a free list. */
void marks_note_enqueued(struct folio *folio);
void marks_note_dequeued(struct folio *folio);

/* Ends any record of @folio, and of the smaller pages that its memory once was. */
void marks_forget(struct folio *folio);

/* The current task is about to zero @folio. True if it need not. Ends the record either way. */
bool marks_spend(struct folio *folio);

#endif
