// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/choose.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/strings.h"
#include "shared/lib/vm_config.h"
#include "vmm/flush/helper.h"
#include "vmm/flush/lazy.h"
#include "vmm/flush/selftest/cache.h"

/*
 * Tests select a control, an engine that loses flushes, with this variable. It is not an option, so
 * that no typing mistake can select one.
 */
#define CONTROL_VARIABLE "PVFLUSH_BREAK_FLUSHES"

/* The best engine comes first. */
static const struct flush_engine *const engines[] = { &helper_engine, &lazy_engine };

struct engine_verdict {
	bool usable;
	bool failed; /* the engine has no objection, and yet did not pass its self-test */
	struct selftest_result cases[CASE_COUNT]; /* zero if the verdict came from the cache */
	struct selftest_result worst; /* the case with the most stale reads */
	struct error reason; /* why the engine is not usable */
};

static int flush_nothing(struct flush_extension *flush, const struct vcpu *caller,
			 const struct vcpu_set *targets)
{
	(void)flush, (void)caller, (void)targets;
	return 0;
}

static const struct flush_engine no_flush_control = {
	.name = "broken-none",
	.flush = flush_nothing,
};

static int run_cases(const struct flush_engine *engine, struct engine_verdict *verdict)
{
	for (enum selftest_case i = 0; i < CASE_COUNT; i++) {
		if (selftest_run(engine, i, &verdict->cases[i], &verdict->reason))
			return error_prefix(&verdict->reason, "its self-test did not finish");
		if (!i || verdict->cases[i].stale > verdict->worst.stale)
			verdict->worst = verdict->cases[i];
	}
	return 0;
}

/* @objection is the engine's objection, or NULL. With @afresh, the cache is not read. */
static void judge(const struct flush_engine *engine, const struct flush_host *host,
		  const char *objection, bool afresh, struct engine_verdict *verdict)
{
	*verdict = (struct engine_verdict){ .failed = !objection };
	if (objection) {
		error_set(&verdict->reason, "%s", objection);
		return;
	}
	if (afresh || !selftest_cache_load(engine, host, &verdict->worst)) {
		if (run_cases(engine, verdict))
			return;
		selftest_cache_store(engine, host, &verdict->worst);
	}
	verdict->usable = !verdict->worst.stale;
	verdict->failed = !verdict->usable;
	if (verdict->failed)
		error_set(&verdict->reason, "it failed its self-test: %u of %u reads were stale",
			  verdict->worst.stale, verdict->worst.reads);
}

static int choose_control(const char *name, const struct flush_engine **engine, struct error *error)
{
	if (!strcmp(name, "do-nothing"))
		*engine = &no_flush_control;
	else if (!strcmp(name, "kick-only"))
		*engine = &kick_only_control;
	/*
	 * This one skips the engine's objection to shadow paging, the only kind of paging under
	 * which an emulated host shows a lost flush.
	 */
	else if (!strcmp(name, "unchecked-helper"))
		*engine = &helper_engine;
	else
		return error_set(error, "%s is '%s', not do-nothing, kick-only or unchecked-helper",
				 CONTROL_VARIABLE, name);
	notice("WARNING: %s is set: lost flushes can corrupt the guest's memory", CONTROL_VARIABLE);
	return 0;
}

int choose_engine(const struct vm *vm, const struct vm_config *options,
		  const struct flush_engine **engine, struct error *error)
{
	const struct flush_host host = host_inspect(vm->kvm_fd);
	const char *control = getenv(CONTROL_VARIABLE);
	bool by_name = options->engine != ENGINE_AUTO;
	/* The choice is explained if a self-test fails or no engine is left, and with --verbose. */
	bool explain = options->verbose;
	struct engine_verdict verdict;

	if (control && *control)
		return choose_control(control, engine, error);

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *name = engines[i]->name;

		if (by_name && strcmp(name, engine_names[options->engine]) != 0)
			continue;
		judge(engines[i], &host,
		      engines[i]->objection(&host, vm->vcpu_count, vm->highest_apic_id), false,
		      &verdict);
		if (verdict.usable) {
			if (explain)
				notice("flush engine: %s", name);
			*engine = engines[i];
			return 0;
		}
		if (by_name)
			return error_set(error, "cannot use the %s engine: %s", name,
					 verdict.reason.message);
		explain |= verdict.failed || i == ARRAY_SIZE(engines) - 1;
		if (explain)
			notice("not using the %s engine: %s", name, verdict.reason.message);
	}
	notice("flush engine: none; the guest will flush with IPIs");
	*engine = NULL;
	return 0;
}

/* Finding no stale read is a pass only on a host where the control finds some. */
static const char *why_unproven(const struct flush_host *host,
				const struct selftest_result *control)
{
	if (host->is_emulated && host->paging != HOST_PAGING_SHADOW)
		return "it runs, but is unproven: the emulator hides lost flushes; try --lab-npt off";
	if (!control->stale)
		return "it runs, but is unproven: no read is stale here even without a flush";
	return NULL;
}

static json_t *result_to_json(const struct selftest_result *result)
{
	return json_pack("{s:i, s:i}", "reads", result->reads, "stale", result->stale);
}

static json_t *add_results(json_t *object, const struct engine_verdict *verdict)
{
	json_object_update_new(object, result_to_json(&verdict->worst));
	json_object_set_new(object, "cases",
			    json_pack("{s:o, s:o, s:o}", "global",
				      result_to_json(&verdict->cases[CASE_GLOBAL]), "pcid",
				      result_to_json(&verdict->cases[CASE_PCID]), "moving",
				      result_to_json(&verdict->cases[CASE_MOVING])));
	return object;
}

/* @unproven is the result of why_unproven(). */
static json_t *verdict_to_json(const char *name, const struct engine_verdict *verdict,
			       const char *unproven)
{
	const char *word = "passed", *reason = "it passed its self-test";

	if (!verdict->usable) {
		word = verdict->failed ? "failed" : "unsuited";
		reason = verdict->reason.message;
	} else if (unproven) {
		word = "unproven";
		reason = unproven;
	}
	return add_results(json_pack("{s:s, s:b, s:s, s:s}", "name", name, "usable",
				     verdict->usable, "verdict", word, "reason", reason),
			   verdict);
}

int choose_print_verdicts(int kvm_fd, FILE *out, struct error *error)
{
	const struct flush_host host = host_inspect(kvm_fd);
	struct engine_verdict control = { 0 }, verdict;
	json_t *list = json_array(), *report;
	const char *best = NULL;
	bool failed;

	/* If the control cannot run, neither can the engines' self-tests, which report why. */
	run_cases(&no_flush_control, &control);
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		/* The verdict is for the smallest guest: one vCPU, with APIC id 0. */
		judge(engines[i], &host, engines[i]->objection(&host, 1, 0), true, &verdict);
		if (verdict.usable && !best)
			best = engines[i]->name;
		json_array_append_new(list, verdict_to_json(engines[i]->name, &verdict,
							    why_unproven(&host, &control.worst)));
	}
	report = json_pack("{s:i, s:s, s:s, s:o, s:o}", "max_vcpus", host.max_vcpus, "paging",
			   host_paging_name(host.paging), "engine", best ?: "none", "engines", list,
			   "control", add_results(json_object(), &control));
	failed = json_dumpf(report, out, 0) || fputc('\n', out) < 0 || fflush(out);
	json_decref(report);
	return failed ? error_errno(error, "cannot write the report") : 0;
}
