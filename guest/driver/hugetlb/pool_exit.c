// SPDX-License-Identifier: GPL-2.0-only
#include "backing/backing.h"
#include "hugetlb/pool_exit.h"
#include "core/trace.h"

void pool_exit(const struct folio_run *run, bool may_sleep)
{
	might_sleep_if(may_sleep);
	trace_pvflush_pool_exit(huge_page_order(run->h), run->count);
	discard_run(run, may_sleep);
}
