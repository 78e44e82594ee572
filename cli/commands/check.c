// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli/check/findings.h"
#include "cli/commands/commands.h"
#include "cli/host.h"

struct request {
	struct machine machine;
	bool json;
	bool hardware_kvm;
};

static const struct option_row options[] = {
	{ "json", NULL, "Print the findings as JSON", OPTION_FLAG(struct request, json) },
	{ "hardware-kvm", NULL,
	  "Print nothing, and exit with 0 only if guests can run without the lab",
	  OPTION_FLAG(struct request, hardware_kvm) },
	{ 0 }
};

static const char help[] =
	"Say which paths are active, and why not better ones. On a host it tests the flush engines for stale reads, "
	"beside a control that flushes nothing. In a guest it reports HVO and the driver."
	"\vExit status: 1 if guests can run here but no engine passed its self-test.\n\n"
	"Examples:\n"
	"  pvflush check --lab-npt off\n"
	"  pvflush check --json | jq -r .kernel.driver.transport";

static bool lacks_engine(const json_t *host)
{
	const json_t *engine = json_object_get(json_object_get(host, "kvm"), "engine");

	return json_is_string(json_object_get(host, "guests_run_on")) &&
	       !strcmp(json_string_value(engine) ?: "none", "none");
}

int command_check(int argc, char **argv, struct error *error)
{
	struct request request = { 0 };
	json_t *findings;
	const struct syntax syntax = {
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &request },
					MACHINE_LAB_GROUP(&request.machine)),
	};
	bool faulty;

	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (request.hardware_kvm)
		return host_kvm_obstacle() ? error_silent(error, STATUS_FOUND_FAULT) : 0;

	findings = json_pack("{s:s, s:o, s:o}", "pvflush", PACKAGE_VERSION, "host",
			     findings_of_host(&request.machine), "kernel", findings_of_kernel());
	if (request.json) {
		json_dumpf(findings, stdout, JSON_INDENT(1));
		putchar('\n');
	} else {
		findings_print(findings);
	}

	faulty = lacks_engine(json_object_get(findings, "host"));
	json_decref(findings);
	return faulty ? error_silent(error, STATUS_FOUND_FAULT) : 0;
}
