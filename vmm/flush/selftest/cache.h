/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps each engine's worst self-test result in the user's cache directory. A result holds until
 * the host reboots, its kind of paging changes, pvflush is upgraded, or CASE_MOVING becomes possible
 * or impossible. The cache only saves time, so a failure to read or write it is ignored.
 */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_CACHE_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_CACHE_H

#include "vmm/flush/selftest/selftest.h"

/* False if there is no result that still holds. */
bool selftest_cache_load(const struct flush_engine *engine, const struct flush_host *host,
			 struct selftest_result *result);

void selftest_cache_store(const struct flush_engine *engine, const struct flush_host *host,
			  const struct selftest_result *result);

#endif
