// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/xarray.h>

#include "hugetlb/zero/marks.h"

enum record_kind {
	RECORD_NONE,
	RECORD_NEW,
	RECORD_MARKED,
	RECORD_TAKEN,
};

/* An xarray keeps values of up to 63 bits. */
union record {
	unsigned long value;
	struct {
		unsigned long kind : 2;
		unsigned long order : 6;
		/* For RECORD_TAKEN. */
		unsigned long pid : 23;
		/* For RECORD_MARKED. */
		unsigned long zero_bytes : 32;
	};
};

static_assert(PID_MAX_LIMIT <= BIT(23));

/* An index for each 2 MiB. The array's lock also covers conditions, and nests inside pool_lock. */
static DEFINE_XARRAY_FLAGS(records, XA_FLAGS_LOCK_IRQ);
static DECLARE_BITMAP(conditions, MARKS_CONDITION_COUNT);

static unsigned long index_of(unsigned long pfn)
{
	return pfn >> (PMD_SHIFT - PAGE_SHIFT);
}

static bool records_are_valid(void)
{
	return bitmap_full(conditions, MARKS_CONDITION_COUNT);
}

/* A record that was made for a page of another size says nothing about @folio. */
static union record find_record(struct folio *folio)
{
	union record record = { xa_to_value(xa_load(&records, index_of(folio_pfn(folio)))) };

	if (!records_are_valid() || record.order != folio_order(folio))
		return (union record){ 0 };
	return record;
}

/* Only a store to an empty index needs memory, so a failure never leaves an old record behind. */
static void store_record(struct folio *folio, enum record_kind kind, size_t zero_bytes)
{
	union record record = { 0 };

	if (!records_are_valid())
		return;

	record.kind = kind;
	record.order = folio_order(folio);
	record.pid = current->pid;
	record.zero_bytes = zero_bytes;
	__xa_store(&records, index_of(folio_pfn(folio)), xa_mk_value(record.value),
		   GFP_NOWAIT | __GFP_NOWARN);
}

static void erase_records(struct folio *folio)
{
	unsigned long first = index_of(folio_pfn(folio));
	unsigned long last = index_of(folio_pfn(folio) + folio_nr_pages(folio) - 1);
	unsigned long index;
	void *entry;

	xa_for_each_range(&records, index, entry, first, last) __xa_erase(&records, index);
}

void marks_set_condition(enum marks_condition condition, bool holds)
{
	xa_lock_irq(&records);
	__assign_bit(condition, conditions, holds);
	xa_unlock_irq(&records);

	if (!holds)
		xa_destroy(&records);
}

size_t marks_zero_bytes(struct folio *folio)
{
	union record record = find_record(folio);

	return record.kind == RECORD_MARKED ? record.zero_bytes : 0;
}

void marks_extend(struct folio *folio, size_t offset, size_t length)
{
	unsigned long irq_flags;

	xa_lock_irqsave(&records, irq_flags);
	if (offset == marks_zero_bytes(folio))
		store_record(folio, RECORD_MARKED, offset + length);
	xa_unlock_irqrestore(&records, irq_flags);
}

void marks_note_zeroed(struct folio *folio, bool for_pool)
{
	unsigned long irq_flags;

	xa_lock_irqsave(&records, irq_flags);
	store_record(folio, for_pool ? RECORD_NEW : RECORD_TAKEN, 0);
	xa_unlock_irqrestore(&records, irq_flags);
}

void marks_note_enqueued(struct folio *folio)
{
	unsigned long irq_flags;

	xa_lock_irqsave(&records, irq_flags);
	if (find_record(folio).kind == RECORD_NEW)
		store_record(folio, RECORD_MARKED, folio_size(folio));
	else
		erase_records(folio);
	xa_unlock_irqrestore(&records, irq_flags);
}

void marks_note_dequeued(struct folio *folio)
{
	unsigned long irq_flags;

	xa_lock_irqsave(&records, irq_flags);
	if (marks_zero_bytes(folio) == folio_size(folio))
		store_record(folio, RECORD_TAKEN, 0);
	else
		erase_records(folio);
	xa_unlock_irqrestore(&records, irq_flags);
}

/* Returns the record that @folio had. */
static union record remove_record(struct folio *folio)
{
	union record record = { 0 };
	unsigned long irq_flags;

	/* The caller owns the page, so no one else can be adding its record. */
	if (xa_empty(&records))
		return record;

	xa_lock_irqsave(&records, irq_flags);
	record = find_record(folio);
	erase_records(folio);
	xa_unlock_irqrestore(&records, irq_flags);
	return record;
}

void marks_forget(struct folio *folio)
{
	remove_record(folio);
}

bool marks_spend(struct folio *folio)
{
	union record record = remove_record(folio);

	if (record.kind != RECORD_TAKEN || record.pid != current->pid)
		return false;
	/* A page that is mapped or in a file has a mapping, and a pin is a second reference. */
	return !folio->mapping && folio_ref_count(folio) == 1;
}
