// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hugetlb folio is mapped, copied, migrated and freed only as a whole, so a pin on one of its
 * pages holds them all. That is not true of a transparent huge page.
 */
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/version.h>

#include "pin/pin.h"

/* The folios that a range touches. */
struct survey {
	size_t folios;
	unsigned long small_pages;
};

static int survey_locked(unsigned long address, unsigned long end, struct survey *survey)
{
	while (address < end) {
		struct vm_area_struct *vma = vma_lookup(current->mm, address);
		unsigned long size, stop;

		if (!vma)
			return -EFAULT;
		if (!is_vm_hugetlb_page(vma))
			return -EINVAL;
		if (!(vma->vm_flags & VM_WRITE))
			return -EFAULT;

		size = huge_page_size(hstate_vma(vma));
		stop = ALIGN(min(end, vma->vm_end), size);
		survey->folios += (stop - ALIGN_DOWN(address, size)) / size;
		survey->small_pages += (stop - ALIGN_DOWN(address, size)) >> PAGE_SHIFT;
		address = stop;
	}
	return 0;
}

/* Refuses a bad range before any page of it is faulted in or copied. */
static int survey_range(u64 address, u64 length, struct survey *survey)
{
	int error;

	if (!length || !PAGE_ALIGNED(address | length) || address + length < address)
		return -EINVAL;
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;

	*survey = (struct survey){ 0 };
	error = survey_locked(address, address + length, survey);
	mmap_read_unlock(current->mm);
	return error;
}

/* Adds to the process's VmPin, which also counts RDMA's pins. Returns false if over the limit. */
static bool charge(unsigned long pages)
{
	atomic64_t *pinned = &current->mm->pinned_vm;

	if (atomic64_add_return((s64)pages, pinned) <= rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT ||
	    capable(CAP_IPC_LOCK))
		return true;

	atomic64_sub((s64)pages, pinned);
	return false;
}

static int pin_one(unsigned long address, unsigned int flags, struct page **page)
{
	int pinned = pin_user_pages_fast(address, 1, flags, page);

	return pinned == 1 ? 0 : pinned ?: -EFAULT;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define PIN_ATTEMPTS 16

/*
 * With FOLL_LONGTERM, the slow path of Linux 6.1 hits a WARN() on a huge page that has to stay
 * movable. The fast path declines quietly, but cannot fault a page in.
 */
static bool pin_if_present(unsigned long address, struct page **page)
{
	return pin_user_pages_fast_only(address, 1, FOLL_WRITE | FOLL_LONGTERM, page);
}

static int fault_in_and_pin(unsigned long address, struct page **page)
{
	unsigned int saved = memalloc_pin_save();
	struct page *present;
	int error = pin_one(address, FOLL_WRITE, &present);

	memalloc_pin_restore(saved);
	if (error)
		return error;

	/* The fast path also declines during a fork. Holding mmap_lock keeps a fork out. */
	mmap_read_lock(current->mm);
	if (!pin_if_present(address, page))
		error = is_zone_movable_page(present) ? -EOPNOTSUPP : -EAGAIN;
	mmap_read_unlock(current->mm);
	unpin_user_page(present);
	return error;
}

static int pin_long_term(unsigned long address, struct page **page)
{
	int error = pin_if_present(address, page) ? 0 : -EAGAIN;

	/* A hole punch or a migration can unmap the page between the two pins. */
	for (int attempt = 0; error == -EAGAIN && attempt < PIN_ATTEMPTS; attempt++)
		error = fault_in_and_pin(address, page);

	/* A module cannot ask whether a page is CMA's, but such a page is declined every time. */
	return error == -EAGAIN && IS_ENABLED(CONFIG_CMA) ? -EOPNOTSUPP : error;
}
#else
static int pin_long_term(unsigned long address, struct page **page)
{
	return pin_one(address, FOLL_WRITE | FOLL_LONGTERM, page);
}
#endif

static u64 bytes_to_folio_end(struct page *page)
{
	struct folio *folio = page_folio(page);

	return folio_size(folio) - folio_page_idx(folio, page) * PAGE_SIZE;
}

/* Another thread may have changed the mappings since the survey, so only the folios are trusted. */
static int pin_folios(struct pin *pin, u64 address, size_t room)
{
	u64 end = address + pin->length;
	unsigned long held = 0;

	while (address < end) {
		struct page *page;
		int error = pin->count < room ? pin_long_term(address, &page) : -EFAULT;

		if (error)
			return error;

		pin->pages[pin->count++] = page;
		held += folio_nr_pages(page_folio(page));
		if (!folio_test_hugetlb(page_folio(page)) || held > pin->charge)
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;

		address += bytes_to_folio_end(page);
		cond_resched();
	}
	return 0;
}

struct pin *pin_create(u64 address, u64 length)
{
	struct survey survey;
	struct pin *pin;
	int error = survey_range(address, length, &survey);

	if (error)
		return ERR_PTR(error);

	pin = kvmalloc(struct_size(pin, pages, survey.folios), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!pin || !charge(survey.small_pages)) {
		kvfree(pin);
		return ERR_PTR(-ENOMEM);
	}

	/* Not mmget(): the address space must be free to go when its process does. */
	mmgrab(current->mm);
	*pin = (struct pin){ .mm = current->mm, .charge = survey.small_pages, .length = length };

	error = pin_folios(pin, address, survey.folios);
	if (error) {
		pin_destroy(pin);
		return ERR_PTR(error);
	}
	return pin;
}

void pin_destroy(struct pin *pin)
{
	for (size_t i = 0; i < pin->count; i++) {
		/* The page is marked dirty, since a device may have written to it. */
		unpin_user_pages_dirty_lock(&pin->pages[i], 1, true);
		cond_resched();
	}
	atomic64_sub((s64)pin->charge, &pin->mm->pinned_vm);
	mmdrop(pin->mm);
	kvfree(pin);
}

size_t pin_extents(const struct pin *pin, struct pvflush_extent *extents)
{
	u64 left = pin->length;
	size_t count = 0;

	for (size_t i = 0; i < pin->count; i++) {
		u64 address = PFN_PHYS(page_to_pfn(pin->pages[i]));
		u64 length = min(left, bytes_to_folio_end(pin->pages[i]));

		if (count && extents[count - 1].address + extents[count - 1].length == address)
			extents[count - 1].length += length;
		else
			extents[count++] = (struct pvflush_extent){ address, length };
		left -= length;
	}
	return count;
}
