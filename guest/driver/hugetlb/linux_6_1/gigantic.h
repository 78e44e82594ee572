/* SPDX-License-Identifier: GPL-2.0-only */
/* Frees 1 GiB pages in large blocks on Linux 6.1, which would free 262,144 single pages. */
#ifndef PVFLUSH_GIGANTIC_H
#define PVFLUSH_GIGANTIC_H

#include <linux/hugetlb.h>

#include "shared/kernel/reason.h"

/* Members of struct hugetlb_ops. Starting also hooks the search for a free 1 GiB range. */
int gigantic_start(struct reason *why);
void gigantic_stop(void);

/*
 * For the hook on update_and_free_page(), with a page that has left the pool. Returns true if
 * it has freed the page. Otherwise the page is the kernel's to free.
 */
bool gigantic_free(struct hstate *h, struct page *head, bool may_sleep);

#endif
