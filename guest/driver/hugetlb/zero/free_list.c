// SPDX-License-Identifier: GPL-2.0-only
#include <linux/version.h>

#include "hugetlb/zero/free_list.h"
#include "hugetlb/zero/marks.h"
#include "shared/kernel/hooks.h"

static struct hook_set *installed;
static unsigned int users;
static void (*enqueue_watcher)(struct hstate *h, struct folio *folio);

static void after_enqueue(struct hstate *h, struct folio *folio)
{
	typeof(enqueue_watcher) watcher = READ_ONCE(enqueue_watcher);

	marks_note_enqueued(folio);
	if (watcher)
		watcher(h, folio);
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
DEFINE_HOOK(void, enqueue_huge_page, (struct hstate * h, struct page *page), (h, page))
{
	call_original(enqueue_huge_page)(h, page);
	after_enqueue(h, page_folio(page));
}

DEFINE_HOOK(struct page *, dequeue_huge_page_nodemask,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	struct page *page = call_original(dequeue_huge_page_nodemask)(h, gfp, nid, nodes);

	if (page)
		marks_note_dequeued(page_folio(page));
	return page;
}

DEFINE_HOOK(void, __remove_hugetlb_page,
	    (struct hstate * h, struct page *page, bool is_surplus, bool demote),
	    (h, page, is_surplus, demote))
{
	marks_forget(page_folio(page));
	call_original(__remove_hugetlb_page)(h, page, is_surplus, demote);
}

/* The end of a page's last reference is seen by the hook on free_huge_page() in linux_6_1/. */
static const struct hook hooks[] = {
	HOOK(enqueue_huge_page),
	HOOK(dequeue_huge_page_nodemask),
	HOOK(__remove_hugetlb_page),
	{},
};
#else
DEFINE_HOOK(void, enqueue_hugetlb_folio, (struct hstate * h, struct folio *folio), (h, folio))
{
	call_original(enqueue_hugetlb_folio)(h, folio);
	after_enqueue(h, folio);
}

DEFINE_HOOK(struct folio *, dequeue_hugetlb_folio_nodemask,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	struct folio *folio = call_original(dequeue_hugetlb_folio_nodemask)(h, gfp, nid, nodes);

	if (folio)
		marks_note_dequeued(folio);
	return folio;
}

/* The page leaves its pool: to be freed, dissolved or demoted. */
DEFINE_HOOK(void, remove_hugetlb_folio, (struct hstate * h, struct folio *folio, bool is_surplus),
	    (h, folio, is_surplus))
{
	marks_forget(folio);
	call_original(remove_hugetlb_folio)(h, folio, is_surplus);
}

/* The page's last reference has ended. */
DEFINE_HOOK(void, free_huge_folio, (struct folio * folio), (folio))
{
	marks_forget(folio);
	call_original(free_huge_folio)(folio);
}

static const struct hook hooks[] = {
	HOOK(enqueue_hugetlb_folio),
	HOOK(dequeue_hugetlb_folio_nodemask),
	HOOK(remove_hugetlb_folio),
	HOOK(free_huge_folio),
	{},
};
#endif

int free_list_hooks_get(struct reason *why)
{
	int error = users ? 0 : hooks_install(HOOK_TABLES(hooks), &installed, why);

	if (error)
		return error;

	users++;
	marks_set_condition(MARKS_HOOKED, true);
	return 0;
}

void free_list_hooks_put(void)
{
	if (--users)
		return;

	/* The records go first: a page must not be used while its record stands and a hook is gone. */
	marks_set_condition(MARKS_HOOKED, false);
	hooks_remove(installed);
}

void free_list_watch(void (*watcher)(struct hstate *h, struct folio *folio))
{
	WRITE_ONCE(enqueue_watcher, watcher);
}
