// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/guest/kernel.h"
#include "cli/host.h"
#include "cli/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/values.h"

#define MAX_SEEDS 1000

enum {
	OPTION_IF_NEEDED = 0x200,
	OPTION_SEEDS,
	OPTION_VMM
};

struct request {
	struct strings kernels;
	const struct launcher *launcher;
	uint32_t seeds;
	bool if_needed;
};

static int add_kernel(struct request *request, const char *name)
{
	if (!kernel_is_name(name))
		return fail_usage(
			"'%s' is no Debian kernel of the 6.1 or 6.12 series; give a name such as 6.12 or 6.1.0-47-amd64",
			name);
	strings_add(&request->kernels, name);
	return STATUS_OK;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case OPTION_IF_NEEDED:
		request->if_needed = true;
		return 0;
	case OPTION_SEEDS:
		return reported(
			value_count("--seeds", text, 1, MAX_SEEDS, &request->seeds, &cause));
	case OPTION_VMM:
		return launcher_find(text, &request->launcher);
	case ARGP_KEY_ARG:
		return add_kernel(request, text);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "if-needed", OPTION_IF_NEEDED, NULL, 0,
	  "Pass over a kernel that is checked, or has passed with this driver", 0 },
	{ "seeds", OPTION_SEEDS, "N", 0, "Sequences of random operations, two boots each (2)", 0 },
	{ "vmm", OPTION_VMM, "NAME", 0, "As for run (builtin with hardware KVM, else emulator)",
	  0 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[KERNEL...]",
	.doc = "Test the driver's hugetlb hooks on a kernel, in throw-away guests, and tell how to turn them on for it. "
	       "KERNEL is a name as for run; without one it is the release that this machine runs. "
	       "After a pass, the guests of run and bench get the hooks."
	       "\vExit status: 0 if all passed; 1 if one failed; 2 for bad usage; 125 if one could not be tested.\n\n"
	       "Examples:\n"
	       "  pvflush qualify 6.1.0-60-cloud-amd64\n"
	       "  pvflush qualify --if-needed 6.1 6.12",
};

/* Returns only on failure. */
static int become_script(const struct request *request)
{
	char *script = path_of_part("pvflush-qualify");
	struct strings argv = { 0 };
	int status;

	strings_append(&argv, script, request->if_needed ? "if-needed" : "always",
		       request->launcher->name);
	strings_addf(&argv, "%u", request->seeds);
	strings_extend(&argv, &request->kernels);
	execv(script, argv.items);

	status = fail_errno("cannot run %s", script);
	strings_free(&argv);
	free(script);
	return status;
}

int command_qualify(int argc, char **argv)
{
	/* The tests do not depend on the transport, so the slower lab would add nothing. */
	struct request request = {
		.launcher = host_kvm_obstacle() ? &launcher_emulator : &launcher_builtin,
		.seeds = 2,
	};
	int status = command_parse(&parser, argc, argv, NULL, &request);

	if (!status && !request.kernels.count) {
		struct utsname system;

		uname(&system);
		status = add_kernel(&request, system.release);
	}
	status = status ?: become_script(&request);
	strings_free(&request.kernels);
	return status;
}
