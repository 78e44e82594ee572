// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli/bench/bench.h"
#include "cli/commands/commands.h"
#include "cli/launch/launcher.h"
#include "shared/lib/message.h"
#include "shared/lib/values.h"

#define MAX_PAGES  (1U << 30)
#define MAX_REPEAT 1000

enum {
	OPTION_KERNEL = 0x200,
	OPTION_CPUS,
	OPTION_VMM,
	OPTION_ENGINE,
	OPTION_WORKLOAD,
	OPTION_MODE,
	OPTION_PAGES,
	OPTION_HELD,
	OPTION_REPEAT,
	OPTION_HERE,
	OPTION_JSON,
};

struct request {
	struct plan plan;
	struct outputs outputs;
};

static int add_number(struct numbers *list, const char *option, const char *text, uint32_t least,
		      uint32_t most)
{
	uint32_t number;

	if (reported(value_count(option, text, least, most, &number, &cause)))
		return STATUS_USAGE;
	/* "1,024" must not be taken for 1 and 24. */
	if (text[0] == '0' && text[1])
		return fail_usage(
			"%s takes a list, so write numbers without separators: '%s' cannot stand alone",
			option, text);

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == number)
			return STATUS_OK;
	if (list->count == PLAN_MAX_LIST)
		return fail_usage("%s takes at most %d values", option, PLAN_MAX_LIST);
	list->items[list->count++] = number;
	return STATUS_OK;
}

static void add_once(struct strings *list, const char *text)
{
	if (!strings_contain(list, text))
		strings_add(list, text);
}

static int add_workload(struct plan *plan, const char *text)
{
	struct strings names = { 0 };
	unsigned int index;
	int status;

	for (const struct workload *workload = workloads; workload->name; workload++)
		strings_add(&names, workload->name);
	status = reported(
		value_choice("--workload", text, (const char *const *)names.items, &index, &cause));
	if (!status)
		add_once(&plan->workloads, workloads[index].name);
	strings_free(&names);
	return status;
}

static int add_item(struct plan *plan, int key, const char *text)
{
	const struct launcher *launcher;
	unsigned int index;

	switch (key) {
	case OPTION_KERNEL:
		add_once(&plan->kernels, text);
		return STATUS_OK;
	case OPTION_VMM:
		if (launcher_find(text, &launcher))
			return STATUS_USAGE;
		add_once(&plan->vmms, launcher->name);
		return STATUS_OK;
	case OPTION_ENGINE:
		if (reported(value_choice("--engine", text, machine_engines, &index, &cause)))
			return STATUS_USAGE;
		add_once(&plan->engines, machine_engines[index]);
		return STATUS_OK;
	case OPTION_MODE:
		if (reported(value_choice("--mode", text, mode_names, &index, &cause)))
			return STATUS_USAGE;
		plan->modes |= MODE_BIT(index);
		return STATUS_OK;
	case OPTION_WORKLOAD:
		return add_workload(plan, text);
	case OPTION_CPUS:
		return add_number(&plan->cpus, "--cpus", text, 1, MACHINE_MAX_CPUS);
	case OPTION_PAGES:
		return add_number(&plan->pages, "--pages", text, 1, MAX_PAGES);
	default:
		return add_number(&plan->held, "--held", text, 0, MAX_PAGES);
	}
}

static int add_list(struct plan *plan, int key, const char *text)
{
	struct strings items = { 0 };
	int status;

	/* A path may hold spaces. */
	strings_split(&items, text, key == OPTION_KERNEL && strchr(text, '/') ? "," : ", ");
	status = items.count ? STATUS_OK : fail_usage("a list cannot be empty");
	for (size_t i = 0; !status && i < items.count; i++)
		status = add_item(plan, key, items.items[i]);
	strings_free(&items);
	return status;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->plan.machine;
		state->child_inputs[1] = &request->outputs;
		return 0;
	case OPTION_KERNEL ... OPTION_HELD:
		return add_list(&request->plan, key, text);
	case OPTION_REPEAT:
		return reported(value_count("--repeat", text, 1, MAX_REPEAT, &request->plan.repeat,
					    &cause));
	case OPTION_HERE:
		request->plan.here = true;
		return 0;
	case OPTION_JSON:
		request->outputs.json = text;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_workloads(int key, const char *text, void *input)
{
	char *help = NULL;
	size_t size = 0;
	FILE *stream;

	(void)input;
	if (key != OPTION_WORKLOAD)
		return (char *)text;

	stream = checked(open_memstream(&help, &size));
	for (const struct workload *workload = workloads; workload->name; workload++)
		fprintf(stream, "%s%s", workload->name, workload[1].name ? ", " : " (pool)");
	fclose(stream);
	return help;
}

static const struct argp_option options[] = {
	{ "workload", OPTION_WORKLOAD, "LIST", 0, "", 0 },
	{ "mode", OPTION_MODE, "LIST", 0, "off, stock, hypercall, batch, pv (all)", 0 },
	{ "pages", OPTION_PAGES, "LIST", 0, "How many pages a workload uses (its own default)", 0 },
	{ "held", OPTION_HELD, "LIST", 0, "2 MiB pages that stay in the pool meanwhile (0)", 0 },
	{ "repeat", OPTION_REPEAT, "N", 0, "Rounds after the warm-up (3)", 0 },
	{ "here", OPTION_HERE, NULL, 0, "Measure this machine, as root, and boot no guest", 0 },
	{ "kernel", OPTION_KERNEL, "LIST", 0, "As for \"run\" (6.1)", 1 },
	{ "cpus", OPTION_CPUS, "LIST", 0, "vCPU counts (2,4,16)", 2 },
	{ "vmm", OPTION_VMM, "LIST", 0, "As for \"run\" (builtin)", 2 },
	{ "engine", OPTION_ENGINE, "LIST", 0, "auto, lazy, helper (auto)", 2 },
	{ "json", OPTION_JSON, "FILE", 0, "Save them as JSON, for \"pvflush report\"", 6 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.help_filter = list_workloads,
	.doc = "Time huge-page work in guests, with and without pvflush. Each guest gets the memory that its workloads need, "
	       "an hour, and init_on_alloc=0, unless --memory, --timeout or --append say otherwise."
	       "\vExit status: 1 if a point failed; otherwise as for \"run\".\n\n"
	       "Examples:\n"
	       "  pvflush bench --cpus 2,16,64 --json pool.json --html pool.html\n"
	       "  pvflush bench --kernel 6.1,6.12 --workload surplus,demote --held 0,1\n"
	       "  pvflush bench --append init_on_alloc=1",
	.children = (const struct argp_child[]){ { .argp = &machine_options },
						 { .argp = &outputs_options },
						 { 0 } },
};

int command_bench(int argc, char **argv)
{
	struct request request = { .plan.machine.timeout = -1 };
	struct plan *plan = &request.plan;
	int status;

	/* Zeroing would drown what is being measured. It comes first, so that the user's choice wins. */
	strings_add(&plan->machine.append, "init_on_alloc=0");
	status = command_parse(&parser, argc, argv, NULL, &request);
	status = status ?: outputs_check(&request.outputs);
	status = status ?: plan_complete(plan);
	status = status ?: bench_run(plan, &request.outputs);
	plan_free(plan);
	return status;
}
