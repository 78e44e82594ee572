/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Kernels differ in how they remap the vmemmap, so each build of the driver takes one of two
 * folders:
 *
 *   lists/      Linux 6.12 and later, which can remap a list of huge pages for one flush. These hooks
 *               only change when, and with which pages, the kernel's own functions are called.
 *   linux_6_1/  Linux 6.1, which cannot. There the driver remaps the vmemmap itself.
 *
 * struct hugetlb_ops is all that a folder provides to the files that both have in common.
 */
#ifndef PVFLUSH_HUGETLB_OPS_H
#define PVFLUSH_HUGETLB_OPS_H

#include <linux/hugetlb.h>

#include "broadcast/flush.h"
#include "shared/kernel/hooks.h"
#include "shared/kernel/kernel_types.h"

struct hugetlb_ops {
	/* The hooks that batching installs: the folder's own tables, and the shared ones. */
	const struct hook *const *hooks;
	/* The layouts that the folder's code compiles in, beyond those that batching.c lists. */
	const struct layout *layouts;
	/* The kernel's functions whose call of flush_tlb_all() is for the vmemmap. */
	const char *flushers[MAX_VMEMMAP_FLUSHERS];

	/* Before @hooks are installed, and after they are removed. A failed start needs no stop. */
	int (*start)(struct reason *why);
	void (*stop)(void);
	/* What a resize needs in order to use workers, on top of @hooks. The stop is optional. */
	int (*start_workers)(struct reason *why);
	void (*stop_workers)(void);
	/* Only for a kernel that frees a 1 GiB page as 262,144 small ones. */
	int (*start_gigantic)(struct reason *why);
	void (*stop_gigantic)(void);

	/* The rest are called from inside a hook's wrapper, and may sleep. */

	/*
	 * The kernel's allocation of one page for the pool on node @nid, without HVO, or NULL.
	 * @noretry is the set of nodes on which trying hard has failed, which the kernel updates.
	 */
	struct folio *(*alloc_for_pool)(struct hstate *h, int nid, nodemask_t *noretry);
	/* The kernel's allocation of one surplus page, with its limits and its accounting. */
	struct folio *(*alloc_surplus)(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);
	/* Optimises a list of new pages, which no one else can use yet, and flushes. */
	void (*optimize)(struct hstate *h, struct list_head *folios);
	/* Hands a new page to the pool, which frees it if its node has a surplus. */
	void (*give_to_pool)(struct folio *folio);
	/* Frees at most batch_limit() pages that have left the pool, and abandons their list. */
	void (*free)(struct hstate *h, struct list_head *folios);
};

/* Defined by the folder of this build. main.c hands it to the shared files, as hugetlb_ops. */
extern const struct hugetlb_ops folder_ops;

#endif
