// SPDX-License-Identifier: GPL-2.0-only
#include <linux/workqueue.h>

#include "hugetlb/batching.h"
#include "hugetlb/linux_6_1/vmemmap_deferred.h"
#include "hugetlb/linux_6_1/vmemmap_optimize.h"

#define DELAY_MS 100

static void release_work_function(struct work_struct *work);
static DECLARE_DELAYED_WORK(release_work, release_work_function);

static DEFINE_SPINLOCK(waiting_lock);
static struct stale_vmemmap waiting = STALE_VMEMMAP_INIT(waiting);
static unsigned int waiting_folios;

bool vmemmap_deferred_release(void)
{
	struct stale_vmemmap stale = STALE_VMEMMAP_INIT(stale);
	bool any;

	spin_lock(&waiting_lock);
	vmemmap_merge(&stale, &waiting);
	any = waiting_folios;
	waiting_folios = 0;
	spin_unlock(&waiting_lock);

	vmemmap_release(&stale);
	return any;
}

static void release_work_function(struct work_struct *work)
{
	vmemmap_deferred_release();
}

void vmemmap_optimize_deferred(struct hstate *h, struct folio *folio)
{
	struct stale_vmemmap stale = STALE_VMEMMAP_INIT(stale);
	struct folio_run run = { h, folio, 1 };
	bool full;

	vmemmap_optimize(&run, &stale);

	spin_lock(&waiting_lock);
	vmemmap_merge(&waiting, &stale);
	full = ++waiting_folios >= batch_limit(h);
	spin_unlock(&waiting_lock);

	if (full)
		vmemmap_deferred_release();
	else
		schedule_delayed_work(&release_work, msecs_to_jiffies(DELAY_MS));
}

void vmemmap_deferred_drain(void)
{
	/* Whatever is waiting has the work item pending, which this runs without its delay. */
	flush_delayed_work(&release_work);
}
