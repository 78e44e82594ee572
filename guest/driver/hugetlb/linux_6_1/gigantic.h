/* SPDX-License-Identifier: GPL-2.0-only */
/* Frees 1 GiB pages in large blocks on Linux 6.1, which would free 262,144 single pages. */
#ifndef PVFLUSH_GIGANTIC_H
#define PVFLUSH_GIGANTIC_H

#include <linux/version.h>

#include "core/reason.h"

#define GIGANTIC_PAGES (PUD_SIZE >> PAGE_SHIFT)

struct hstate;
struct page;

#ifdef PVFLUSH_HAVE_GIGANTIC

int gigantic_start(struct reason *why);
void gigantic_stop(void);

/*
 * For the hook on update_and_free_page(), with a page that has left the pool. Returns true if
 * it has freed the page. Otherwise the page is the kernel's to free.
 */
bool gigantic_free(struct hstate *h, struct page *head, bool may_sleep);

/* The search for new 1 GiB pages, which starts and stops with the feature. */
int gigantic_search_start(struct reason *why);
void gigantic_search_stop(void);

#else

static inline int gigantic_start(struct reason *why)
{
	if (LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0))
		return refuse(why, -ENODEV, "it needs the hooks of the feature hvo");
	return refuse(why, -EOPNOTSUPP, "this kernel frees 1 GiB pages whole by itself");
}

static inline void gigantic_stop(void)
{
}

#endif
#endif
