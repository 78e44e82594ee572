/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Self-test results, kept in the user's cache directory until the host reboots.
 * The cache only saves time, so neither function can fail.
 */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_CACHE_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_CACHE_H

#include "vmm/flush/selftest/selftest.h"

/* False unless there is a result from this boot, this kind of paging and this version. */
bool selftest_cache_load(const struct flush_host *host, const struct flush_engine *engine,
			 struct selftest_result *result);
void selftest_cache_store(const struct flush_host *host, const struct flush_engine *engine,
			  const struct selftest_result *result);

#endif
