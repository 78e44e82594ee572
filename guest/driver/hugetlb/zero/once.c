// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/version.h>

#include "core/support.h"
#include "hugetlb/batching.h"
#include "hugetlb/scope.h"
#include "hugetlb/zero/fault.h"
#include "hugetlb/zero/free_list.h"
#include "hugetlb/zero/marks.h"
#include "hugetlb/zero/once.h"
#include "shared/kernel/standing.h"

/* The hooks on new pages, or NULL where the allocator does not zero them. */
static struct hook_set *installed;

/* Whether a gigantic page that is not from CMA comes zeroed, if __GFP_ZERO was asked for. */
static bool gigantic_pages_come_zeroed;

/*
 * BTF does not describe the compiler's clones of a function, which may take other parameters. So
 * @gfp is changed only if it looks like the flags with which every huge page is allocated.
 */
static bool is_huge_page_request(gfp_t gfp)
{
	const gfp_t always = GFP_HIGHUSER & ~__GFP_RECLAIM;

	return (gfp & always) == always && !(gfp & ~__GFP_BITS_MASK);
}

static gfp_t with_zeroing(gfp_t gfp)
{
	return is_huge_page_request(gfp) ? gfp | __GFP_ZERO : gfp;
}

/*
 * On some kernels CMA allocates with flags of its own, so __GFP_ZERO proves nothing of a page that may
 * be CMA's. Only a gigantic page can be, and only in a zone that has that much CMA.
 */
static bool request_reaches_allocator(struct folio *folio)
{
	if (folio_nr_pages(folio) <= MAX_ORDER_NR_PAGES)
		return true;
	return gigantic_pages_come_zeroed &&
	       zone_cma_pages(folio_zone(folio)) < folio_nr_pages(folio);
}

/* A fault, a migration and any purpose that the driver does not know have none of these scopes. */
static bool is_for_pool(struct folio *folio)
{
	struct scope *scope = scope_current();

	if (!scope || !scope->h || huge_page_order(scope->h) != folio_order(folio))
		return false;
	return scope->kind == SCOPE_RESIZE || scope->kind == SCOPE_RESERVE ||
	       scope->kind == SCOPE_NEW_PAGE;
}

static struct folio *note_new(struct folio *folio, gfp_t gfp)
{
	if (!folio)
		return NULL;

	marks_forget(folio);
	if (is_huge_page_request(gfp) && request_reaches_allocator(folio))
		marks_note_zeroed(folio, is_for_pool(folio));
	return folio;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
DEFINE_HOOK(struct page *, alloc_fresh_huge_page,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes, nodemask_t *noretry),
	    (h, gfp, nid, nodes, noretry))
{
	struct page *page =
		call_original(alloc_fresh_huge_page)(h, with_zeroing(gfp), nid, nodes, noretry);

	return (struct page *)note_new((struct folio *)page, gfp);
}

static int hook_new_pages(struct reason *why)
{
	static const struct hook hooks[] = { HOOK(alloc_fresh_huge_page), {} };

	/*
	 * This kernel's alloc_contig_range() ignores __GFP_ZERO, but follows init_on_alloc. Only the
	 * fingerprint vouches for that, so force=1 does not count.
	 */
	gigantic_pages_come_zeroed = standing_is_checked();
	return hooks_install(HOOK_TABLES(hooks), &installed, why);
}
#else
/*
 * A clone of any of these three takes the order in place of @h. That comes in the same register, which
 * the wrappers pass on and never dereference.
 */
DEFINE_HOOK(struct folio *, only_alloc_fresh_hugetlb_folio,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes, nodemask_t *noretry),
	    (h, gfp, nid, nodes, noretry))
{
	return note_new(call_original(only_alloc_fresh_hugetlb_folio)(h, with_zeroing(gfp), nid,
								      nodes, noretry),
			gfp);
}

DEFINE_HOOK(struct folio *, alloc_buddy_hugetlb_folio,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes, nodemask_t *noretry),
	    (h, gfp, nid, nodes, noretry))
{
	return note_new(
		call_original(alloc_buddy_hugetlb_folio)(h, with_zeroing(gfp), nid, nodes, noretry),
		gfp);
}

DEFINE_HOOK(struct folio *, alloc_gigantic_folio,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	return note_new(call_original(alloc_gigantic_folio)(h, with_zeroing(gfp), nid, nodes), gfp);
}

static int hook_new_pages(struct reason *why)
{
	static struct hook either_size[] = { HOOK(only_alloc_fresh_hugetlb_folio), {} };
	static struct hook each_size[] = { HOOK(alloc_buddy_hugetlb_folio),
					   HOOK(alloc_gigantic_folio),
					   {} };

	gigantic_pages_come_zeroed = true;
	if (hook_prefer_name(&either_size[0], "only_alloc_fresh_hugetlb_folio.isra.0") ||
	    symbol_exists("only_alloc_fresh_hugetlb_folio"))
		return hooks_install(HOOK_TABLES(either_size), &installed, why);

	/* The compiler has inlined that function, and left the two that it calls. */
	hook_prefer_name(&each_size[0], "alloc_buddy_hugetlb_folio.isra.0");
	hook_prefer_name(&each_size[1], "alloc_gigantic_folio.isra.0");
	return hooks_install(HOOK_TABLES(each_size), &installed, why);
}
#endif

static int follow_new_pages(struct reason *why)
{
	int error = free_list_hooks_get(why);

	if (error)
		return error;

	error = hook_new_pages(why);
	if (error)
		free_list_hooks_put();
	return error;
}

int zero_once_start(struct reason *why)
{
	/* pool_exit() ends records, and so does a hook of linux_6_1/. Both come with batching. */
	int error = hvo_require_batching(why) ?: fault_hook_get(why);

	if (error)
		return error;

	error = allocator_zeroes() ? follow_new_pages(why) : 0;
	if (error)
		fault_hook_put();
	marks_set_condition(MARKS_WANTED, !error);
	return error;
}

void zero_once_stop(void)
{
	marks_set_condition(MARKS_WANTED, false);
	if (installed) {
		hooks_remove(installed);
		installed = NULL;
		free_list_hooks_put();
	}
	fault_hook_put();
}
