// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/gate.h"
#include "hugetlb/hold.h"

DEFINE_GATE(batches);

bool hold_try_begin(void)
{
	return gate_try_enter(&batches);
}

void hold_end(void)
{
	gate_leave(&batches);
}

bool hold_must_end(void)
{
	return gate_is_closing(&batches);
}

void hold_wait(void)
{
	gate_close(&batches, true);
	gate_open(&batches);
}

#ifdef CONFIG_MEMORY_FAILURE
/*
 * Its callers hold no lock, so it can wait for a batch. A batch must not wait for it in turn:
 * mmap() holds the mmap_lock that it takes to signal the process.
 */
DEFINE_HOOK(int, memory_failure, (unsigned long pfn, int flags), (pfn, flags))
{
	int result;

	gate_close(&batches, false);
	result = call_original(memory_failure)(pfn, flags);
	gate_open(&batches);
	return result;
}

const struct hook hold_hooks[] = { HOOK(memory_failure), {} };
#else
const struct hook hold_hooks[] = { {} };
#endif
