// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/choose.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "shared/lib/file.h"
#include "shared/lib/output.h"
#include "shared/lib/vm_config.h"
#include "vmm/flush/selftest/selftest.h"

/* For tests alone. It is no option, so that no slip of the keyboard can select a control. */
#define CONTROL_VARIABLE "PVFLUSH_BREAK_FLUSHES"

/* The best comes first. */
static const struct flush_engine *const engines[] = { &helper_engine, &lazy_engine };

struct verdict {
	bool usable;
	bool suspect; /* the host should suit the engine, and yet the self-test did not pass */
	struct trial_result cases[CASE_COUNT]; /* unless it came from the cache */
	struct trial_result worst;
	struct error reason; /* unless it is usable */
};

static int run_cases(const struct flush_engine *engine, struct verdict *verdict)
{
	for (enum trial_case i = 0; i < CASE_COUNT; i++) {
		if (trial_run(engine, i, &verdict->cases[i], &verdict->reason))
			return error_prefix(&verdict->reason, "its self-test did not finish");
		if (!i || verdict->cases[i].stale > verdict->worst.stale)
			verdict->worst = verdict->cases[i];
	}
	return 0;
}

/*
 * A result is kept until the host reboots, as one line: all that it depends on, and then
 * the counts of reads and of stale reads. That only saves time, so nothing here can fail.
 */
struct cache {
	char path[PATH_MAX]; /* empty if there is no place for it */
	char key[128];
};

static void cache_locate(struct cache *cache, const struct flush_engine *engine,
			 const struct flush_host *host)
{
	const char *base = getenv("XDG_CACHE_HOME"), *below = "";
	char *boot_id = read_first_line("/proc/sys/kernel/random/boot_id");

	if (!base || base[0] != '/') {
		base = getenv("HOME");
		below = "/.cache";
	}
	if (!base || !boot_id ||
	    snprintf(cache->path, PATH_MAX, "%s%s/pvflush/selftest-%s", base, below,
		     engine->name) >= PATH_MAX)
		cache->path[0] = '\0';
	snprintf(cache->key, sizeof(cache->key), "%s %s %s %s ", boot_id ?: "",
		 host_paging_name(host->paging), trial_can_move() ? "moving" : "still",
		 PACKAGE_VERSION);
	free(boot_id);
}

static bool cache_load(const struct cache *cache, struct trial_result *result)
{
	char *line = read_first_line(cache->path), *stale, *end;
	bool found = line && !strncmp(line, cache->key, strlen(cache->key));

	if (found) {
		result->reads = (uint32_t)strtoul(line + strlen(cache->key), &stale, 10);
		result->stale = (uint32_t)strtoul(stale, &end, 10);
		found = result->reads && end != stale && !*end;
	}
	free(line);
	return found;
}

static void cache_store(struct cache *cache, const struct trial_result *result)
{
	char *line = format_text("%s%u %u\n", cache->key, result->reads, result->stale);
	struct error ignored;

	for (char *slash = strchr(cache->path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(cache->path, 0777);
		*slash = '/';
	}
	if (cache->path[0])
		output_write(cache->path, line, strlen(line), &ignored);
	free(line);
}

static void judge(const struct flush_engine *engine, const struct vm *vm, bool afresh,
		  struct verdict *verdict)
{
	const struct flush_host *host = &vm->flush.host;
	const char *objection = engine->objection(host, vm->vcpu_count, vm->highest_apic_id);
	struct cache cache;

	*verdict = (struct verdict){ .suspect = !objection };
	if (objection) {
		error_set(&verdict->reason, "%s", objection);
		return;
	}
	cache_locate(&cache, engine, host);
	if (afresh || !cache_load(&cache, &verdict->worst)) {
		if (run_cases(engine, verdict))
			return;
		cache_store(&cache, &verdict->worst);
	}
	verdict->usable = !verdict->worst.stale;
	verdict->suspect = !verdict->usable;
	if (verdict->suspect)
		error_set(&verdict->reason, "it failed its self-test: %u of %u reads were stale",
			  verdict->worst.stale, verdict->worst.reads);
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
	notice("WARNING: %s is set: lost flushes can corrupt the guest's memory", CONTROL_VARIABLE);
	return 0;
}

int choose_engine(struct vm *vm, const struct vm_config *options, struct error *error)
{
	const char *control = getenv(CONTROL_VARIABLE);
	bool by_name = options->engine != ENGINE_AUTO;
	/* Quiet only about a VM that gets the best engine that its host is meant to have. */
	bool speak = options->verbose;
	struct verdict verdict;

	if (control && *control)
		return choose_control(control, &vm->flush.engine, error);

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *name = engines[i]->name;

		if (by_name && strcmp(name, engine_names[options->engine]) != 0)
			continue;
		judge(engines[i], vm, false, &verdict);
		if (verdict.usable) {
			if (speak)
				notice("flush engine: %s", name);
			vm->flush.engine = engines[i];
			return 0;
		}
		if (by_name)
			return error_set(error, "cannot use the %s engine: %s", name,
					 verdict.reason.message);
		speak |= verdict.suspect || i == ARRAY_SIZE(engines) - 1;
		if (speak)
			notice("not using the %s engine: %s", name, verdict.reason.message);
	}
	notice("flush engine: none; the guest will flush with IPIs");
	return 0;
}

/* Finding no stale read is a pass only where the control, which flushes nothing, finds some. */
static const char *weigh(struct verdict *verdict, const struct flush_host *host,
			 const struct trial_result *control)
{
	if (!verdict->usable)
		return verdict->suspect ? "failed" : "unsuited";
	error_set(&verdict->reason, "it passed its self-test");
	if (host->is_emulated && host->paging != HOST_PAGING_SHADOW)
		error_set(
			&verdict->reason,
			"it runs, but is unproven: the emulator hides lost flushes; try --lab-npt off");
	else if (!control->stale)
		error_set(&verdict->reason,
			  "it runs, but is unproven: no read is stale here even without a flush");
	else
		return "passed";
	return "unproven";
}

static json_t *result_to_json(const struct trial_result *result)
{
	return json_pack("{s:i, s:i}", "reads", result->reads, "stale", result->stale);
}

static json_t *add_results(json_t *object, const struct verdict *verdict)
{
	json_object_update_new(object, result_to_json(&verdict->worst));
	json_object_set_new(object, "cases",
			    json_pack("{s:o, s:o, s:o}", "global",
				      result_to_json(&verdict->cases[CASE_GLOBAL]), "pcid",
				      result_to_json(&verdict->cases[CASE_PCID]), "moving",
				      result_to_json(&verdict->cases[CASE_MOVING])));
	return object;
}

int probe_engines(FILE *out, struct error *error)
{
	struct vm vm = { .kvm_fd = vm_open_kvm(error), .vcpu_count = 1 };
	const struct flush_host *host = &vm.flush.host;
	struct verdict control = { 0 }, verdict;
	const char *best = NULL;
	json_t *list, *report;
	bool failed;

	if (vm.kvm_fd < 0)
		return -1;
	vm.flush.host = host_inspect(vm.kvm_fd);
	/* A host that cannot run the control cannot run the engines' tests, which say why. */
	run_cases(&no_flush_control, &control);
	list = json_array();
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *word;
		json_t *engine;

		judge(engines[i], &vm, true, &verdict);
		if (verdict.usable && !best)
			best = engines[i]->name;
		word = weigh(&verdict, host, &control.worst);
		engine = json_pack("{s:s, s:b, s:s, s:s}", "name", engines[i]->name, "usable",
				   verdict.usable, "verdict", word, "reason",
				   verdict.reason.message);
		json_array_append_new(list, add_results(engine, &verdict));
	}
	report = json_pack("{s:i, s:s, s:s, s:o, s:o}", "max_vcpus", host->max_vcpus, "paging",
			   host_paging_name(host->paging), "engine", best ?: "none", "engines",
			   list, "control", add_results(json_object(), &control));
	failed = json_dumpf(report, out, 0) || fputc('\n', out) < 0 || fflush(out);
	json_decref(report);
	return failed ? error_errno(error, "cannot write the report") : 0;
}
