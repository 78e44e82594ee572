// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli/check/findings.h"
#include "cli/commands/commands.h"
#include "cli/host.h"
#include "shared/lib/message.h"

enum {
	OPTION_JSON = 0x200,
	OPTION_HARDWARE_KVM
};

struct request {
	struct machine machine;
	bool json;
	bool hardware_kvm;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	(void)text;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->machine;
	else if (key == OPTION_JSON)
		request->json = true;
	else if (key == OPTION_HARDWARE_KVM)
		request->hardware_kvm = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print the findings as JSON", 0 },
	{ "hardware-kvm", OPTION_HARDWARE_KVM, NULL, 0,
	  "Print nothing, and exit with 0 only if guests can run without the lab", 0 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.doc = "Say which paths are active, and why not better ones. On a host it tests the flush engines for stale reads, "
	       "beside a control that flushes nothing. In a guest it reports HVO and the driver."
	       "\vExit status: 1 if guests can run here but no engine passed its self-test.\n\n"
	       "Examples:\n"
	       "  pvflush check --lab-npt off\n"
	       "  pvflush check --json | jq -r .kernel.driver.transport",
	.children = (const struct argp_child[]){ { .argp = &machine_lab_use_options }, { 0 } },
};

static bool lacks_engine(const json_t *host)
{
	const json_t *engine = json_object_get(json_object_get(host, "kvm"), "engine");

	return json_is_string(json_object_get(host, "guests_run_on")) &&
	       !strcmp(json_string_value(engine) ?: "none", "none");
}

int command_check(int argc, char **argv)
{
	struct request request = { 0 };
	json_t *findings;
	int status = command_parse(&parser, argc, argv, NULL, &request);

	if (status)
		return status;
	if (request.hardware_kvm)
		return host_kvm_obstacle() ? STATUS_FOUND_FAULT : STATUS_OK;

	findings = json_pack("{s:s, s:o, s:o}", "pvflush", PACKAGE_VERSION, "host",
			     findings_of_host(&request.machine), "kernel", findings_of_kernel());
	if (request.json) {
		json_dumpf(findings, stdout, JSON_INDENT(1));
		putchar('\n');
	} else {
		findings_print(findings);
	}

	status = lacks_engine(json_object_get(findings, "host")) ? STATUS_FOUND_FAULT : STATUS_OK;
	json_decref(findings);
	return status;
}
