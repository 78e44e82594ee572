// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/causes.h"

#include <fnmatch.h>

const struct cause causes[CAUSE_COUNT] = {
	[CAUSE_HVO] = { "HVO" },
	[CAUSE_USER_FLUSH] = { "user TLB flush", "flush_tlb_func", .spare = "mm" },
	[CAUSE_KERNEL_FLUSH] = { "kernel flush",
				 "do_kernel_range_flush|do_flush_tlb_all|__cpa_flush_tlb|"
				 "flush_this_cpu ?pvflush?",
				 .spare = "kernel" },
	[CAUSE_TEXT] = { "text patching", "do_sync_core", .spare = "text" },
	[CAUSE_WALK] = { "page-table walk sync",
			 "tlb_remove_table_smp_sync|leave_page_walk ?pvflush?", .spare = "walk" },
	[CAUSE_WAKE_UP] = { "wake-ups", FUNCTION_WAKE_UP,
			    .why_needed = "the target has a task to run" },
	[CAUSE_RESCHEDULE] = { "rescheduling",
			       FUNCTION_RESCHEDULE "|nohz_csd_func|nohz_full_kick_func|"
						   "rto_push_irq_work_func|__hrtick_start",
			       .why_needed = "the scheduler has work for the target" },
	[CAUSE_MEMBARRIER] = { "membarrier", "ipi_mb|ipi_sync_core|ipi_rseq|ipi_sync_rq_state",
			       .why_needed = "it goes only to running threads" },
	[CAUSE_RCU] = { "RCU", "rcu_*", .why_needed = "the target itself must answer" },
	[CAUSE_IO] = { "disk and network",
		       "__blk_mq_complete_request_remote|rps_trigger_softirq|trigger_rx_softirq",
		       .why_needed = "the target has I/O to finish" },
	[CAUSE_PERF] = { "perf events", "remote_function|__perf_*",
			 .why_needed = "the counters are the target's own" },
	[CAUSE_OTHER] = { "other", "*", .why_needed = "the driver leaves these calls alone" },
};

/* The kernel's functions, and the driver's, that change the vmemmap of huge pages. */
static const char hvo_frames[] = "*hugetlb_vmemmap_*|vmemmap_remap_*|*vmemmap* ?pvflush?";

/*
 * HVO work that the driver cannot batch: the kernel's own batches, and paths that need one page
 * without delay.
 */
static const char unbatchable_frames[] =
	"*hugetlb_vmemmap_*_folios*|hugetlb_fault|hugetlb_no_page|hugetlb_wp|hugetlbfs_fallocate|"
	"dissolve_free_huge*|alloc_migrat*";

static bool any_matches(const char *patterns, char *const *names, size_t count)
{
	struct strings list = { 0 };
	bool found = false;

	strings_split(&list, patterns, "|");
	for (size_t i = 0; i < list.count && !found; i++)
		for (size_t j = 0; j < count && !found; j++)
			found = !fnmatch(list.items[i], names[j], 0);
	strings_free(&list);
	return found;
}

enum cause_id cause_of(const struct sender *sender)
{
	enum cause_id id = CAUSE_HVO + 1;

	while (id < CAUSE_OTHER && !any_matches(causes[id].functions, &sender->function, 1))
		id++;
	/* HVO patches text too, when the first page is optimised and the last restored. */
	if ((id == CAUSE_KERNEL_FLUSH || id == CAUSE_TEXT) &&
	    any_matches(hvo_frames, sender->stack.items, sender->stack.count))
		return CAUSE_HVO;
	return id;
}

uint64_t cause_batchable(const struct sender *sender)
{
	/* The driver keeps HVO's static key on, which ends all of HVO's text patching. */
	if (any_matches(causes[CAUSE_TEXT].functions, &sender->function, 1))
		return sender->ipis;
	if (any_matches(unbatchable_frames, sender->stack.items, sender->stack.count))
		return 0;
	/* A batch ends with its system call, so the first flush of each stays. */
	return sender->repeated;
}
