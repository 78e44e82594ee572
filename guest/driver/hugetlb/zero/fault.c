// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hugetlb.h>
#include <linux/version.h>

#include "core/stats.h"
#include "hugetlb/zero/clear.h"
#include "hugetlb/zero/fault.h"
#include "hugetlb/zero/marks.h"
#include "hugetlb/zero/new_gigantic.h"
#include "shared/kernel/hooks.h"

static struct hook_set *installed;
static unsigned int users;

/* False if the kernel has to zero @folio, which may also be a transparent huge page. */
static bool make_zero(struct folio *folio)
{
	if (!folio_test_hugetlb(folio))
		return false;
	if (!marks_spend(folio))
		return clear_with_workers(folio);

	stat_add(STAT_ZERO_SKIPPED_BYTES, folio_size(folio));
	return true;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
DEFINE_HOOK(void, clear_huge_page, (struct page * page, unsigned long address, unsigned int pages),
	    (page, address, pages))
{
	if (!make_zero(page_folio(page)))
		call_original(clear_huge_page)(page, address, pages);
}

static const struct hook hooks[] = { HOOK(clear_huge_page), {} };
#else
DEFINE_HOOK(void, folio_zero_user, (struct folio * folio, unsigned long address), (folio, address))
{
	if (!make_zero(folio))
		call_original(folio_zero_user)(folio, address);
}

static const struct hook hooks[] = { HOOK(folio_zero_user), {} };
#endif

int fault_hook_get(struct reason *why)
{
	int error =
		users ? 0 : hooks_install(HOOK_TABLES(hooks, new_gigantic_hooks), &installed, why);

	users += !error;
	return error;
}

void fault_hook_put(void)
{
	if (!--users)
		hooks_remove(installed);
}
