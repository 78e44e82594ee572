// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/choose.h"

#include <stdlib.h>
#include <string.h>

#include "vmm/flush/selftest/cache.h"

/* For tests alone. It is no option, so that no slip of the keyboard can select a control. */
#define CONTROL_VARIABLE "PVFLUSH_BREAK_FLUSHES"

const struct flush_engine *const engines[ENGINE_COUNT] = { &helper_engine, &lazy_engine };

static const struct flush_engine *find_engine(const char *name)
{
	for (int i = 0; i < ENGINE_COUNT; i++)
		if (!strcmp(name, engines[i]->name))
			return engines[i];
	return NULL;
}

void judge_engine(const struct flush_engine *engine, const struct flush_config *config,
		  const struct flush_host *host, enum verdict_source source,
		  struct verdict *verdict)
{
	const char *objection = engine->objection(host, config->vcpu_count);
	struct selftest_result *result = &verdict->result;

	*verdict = (struct verdict){ .suspect = !objection };
	if (objection) {
		error_set(&verdict->reason, "%s", objection);
		return;
	}
	if (source == VERDICT_AFRESH || !selftest_cache_load(host, engine, result)) {
		if (selftest_run(config->kvm_fd, host, engine, result, &verdict->reason)) {
			error_prefix(&verdict->reason, "its self-test did not finish");
			return;
		}
		selftest_cache_store(host, engine, result);
	}
	if (result->stale) {
		error_set(&verdict->reason, "it failed its self-test: %u of %u reads were stale",
			  result->stale, result->reads);
		return;
	}
	error_set(&verdict->reason, "it passed its self-test");
	verdict->usable = true;
	verdict->suspect = false;
}

static int choose_control(const char *name, const struct flush_engine **engine, struct error *error)
{
	if (!strcmp(name, "do-nothing"))
		*engine = &no_flush_control;
	else if (!strcmp(name, "kick-only"))
		*engine = &kick_only_control;
	/* Under emulation, only shadow paging can show a flush that the helper gets wrong. */
	else if (!strcmp(name, "unchecked-helper"))
		*engine = &helper_engine;
	else
		return error_set(error, "%s is '%s', not do-nothing, kick-only or unchecked-helper",
				 CONTROL_VARIABLE, name);
	fprintf(stderr,
		"pvflush: WARNING: %s is set: lost flushes can corrupt the guest's memory\n",
		CONTROL_VARIABLE);
	return 0;
}

/* Quiet only about a VM that gets the best engine that its host is meant to have. */
static const struct flush_engine *choose_best(const struct flush_config *config,
					      const struct flush_host *host)
{
	bool speak = config->verbose;
	struct verdict verdict;

	for (int i = 0; i < ENGINE_COUNT; i++) {
		judge_engine(engines[i], config, host, VERDICT_MAY_BE_CACHED, &verdict);
		if (verdict.usable) {
			if (speak)
				fprintf(stderr, "pvflush: flush engine: %s\n", engines[i]->name);
			return engines[i];
		}
		speak |= verdict.suspect || i == ENGINE_COUNT - 1;
		if (speak)
			fprintf(stderr, "pvflush: not using the %s engine: %s\n", engines[i]->name,
				verdict.reason.message);
	}
	fprintf(stderr, "pvflush: flush engine: none; the guest will flush with IPIs\n");
	return NULL;
}

int choose_engine(const struct flush_config *config, const struct flush_host *host,
		  const struct flush_engine **engine, struct error *error)
{
	const char *control = getenv(CONTROL_VARIABLE);
	struct verdict verdict;

	if (control && *control)
		return choose_control(control, engine, error);

	*engine = find_engine(config->engine);
	if (!*engine) {
		*engine = choose_best(config, host);
		return 0;
	}
	judge_engine(*engine, config, host, VERDICT_MAY_BE_CACHED, &verdict);
	if (!verdict.usable)
		return error_set(error, "cannot use the %s engine: %s", config->engine,
				 verdict.reason.message);
	if (config->verbose)
		fprintf(stderr, "pvflush: flush engine: %s\n", config->engine);
	return 0;
}
