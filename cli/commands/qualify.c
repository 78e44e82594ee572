// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/guest/kernel.h"
#include "cli/host.h"
#include "cli/launch/launcher.h"
#include "shared/lib/file.h"
#include "kernel_table.h"

#define MAX_SEEDS 1000

struct request {
	struct strings kernels;
	const struct launcher *launcher;
	uint32_t seeds;
	bool if_needed;
};

static const struct option_row options[] = {
	{ "if-needed", NULL, "Pass over a kernel that is checked, or has passed with this driver",
	  OPTION_FLAG(struct request, if_needed) },
	{ "seeds", "N", "Sequences of random operations, two boots each (2)",
	  OPTION_COUNT(struct request, seeds, 1, MAX_SEEDS) },
	{ "vmm", "NAME", "As for run (builtin with hardware KVM, else emulator)",
	  OPTION_LAUNCHER(struct request, launcher) },
	{ 0 }
};

static const char help[] =
	"Test the driver's hugetlb hooks on a kernel, in throw-away guests, and tell how to turn them on for it. "
	"KERNEL is a name as for run; without one it is the release that this machine runs. "
	"After a pass, the guests of run and bench get the hooks."
	"\vExit status: 0 if all passed; 1 if one failed; 2 for bad usage; 125 if one could not be tested.\n\n"
	"Examples:\n"
	"  pvflush qualify 6.1.0-60-cloud-amd64\n"
	"  pvflush qualify --if-needed 6.1 6.12";

/* Returns only on failure. */
static int become_script(const struct request *request, struct error *error)
{
	char *script = path_of_part("pvflush-qualify");
	struct strings argv = { 0 };

	strings_append(&argv, script, request->if_needed ? "if-needed" : "always");
	strings_addf(&argv, "%u", request->seeds);
	strings_extend(&argv, &request->kernels);
	strings_append(&argv, "--", "--vmm", request->launcher->name);
	execv(script, argv.items);

	error_errno(error, "cannot run %s", script);
	strings_free(&argv);
	free(script);
	return -1;
}

int command_qualify(int argc, char **argv, struct error *error)
{
	/* The tests do not depend on the transport, so the slower lab would add nothing. */
	struct request request = {
		.launcher = host_kvm_obstacle() ? &launcher_emulator : &launcher_builtin,
		.seeds = 2,
	};
	const struct syntax syntax = {
		.usage = "[KERNEL...]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &request }),
		.words = &request.kernels,
	};
	int failed = options_parse(&syntax, argc, argv, error);
	struct utsname system;

	if (!request.kernels.count && !uname(&system))
		strings_add(&request.kernels, system.release);
	for (size_t i = 0; !failed && i < request.kernels.count; i++)
		if (!kernel_is_name(request.kernels.items[i]))
			failed = error_usage(
				error,
				"'%s' is no Debian kernel of the 6.1 or 6.12 series; give a name such as 6.12 or 6.1.0-47-amd64",
				request.kernels.items[i]);
	failed = failed ?: become_script(&request, error);
	strings_free(&request.kernels);
	return failed;
}
