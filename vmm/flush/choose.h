/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which engine a VM gets. None is used on a host before it has passed the self-test. */
#ifndef PVFLUSH_VMM_FLUSH_CHOOSE_H
#define PVFLUSH_VMM_FLUSH_CHOOSE_H

#include "shared/lib/error.h"
#include "vmm/flush/selftest/selftest.h"

#define ENGINE_COUNT 2

/* The best comes first. The negative controls are not among them. */
extern const struct flush_engine *const engines[ENGINE_COUNT];

enum verdict_source {
	VERDICT_MAY_BE_CACHED,
	VERDICT_AFRESH,
};

struct verdict {
	bool usable;
	bool suspect; /* the host should suit the engine, and yet the self-test did not pass */
	struct selftest_result result;
	struct error reason; /* given either way */
};

void judge_engine(const struct flush_engine *engine, const struct flush_config *config,
		  const struct flush_host *host, enum verdict_source source,
		  struct verdict *verdict);

/* Sets @engine to NULL if the choice is "auto" and nothing is usable. */
int choose_engine(const struct flush_config *config, const struct flush_host *host,
		  const struct flush_engine **engine, struct error *error);

#endif
