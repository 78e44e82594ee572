// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/vm/host.h"
#include "cli/vm/launch/launchers.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "kernel_table.h"

#define MAX_SEEDS 1000

struct qualify_options {
	struct strings kernels;
	const struct launcher *launcher;
	uint32_t seeds;
	bool if_needed;
	const char *headers;
	const char *modules;
};

static const struct option_row options[] = {
	{ "if-needed", NULL,
	  "Do not test a kernel that is checked, or has a verdict for this driver",
	  OPTION_FLAG(struct qualify_options, if_needed) },
	{ "seeds", "N", "Sequences of random operations, two boots each (2)",
	  OPTION_COUNT(struct qualify_options, seeds, 1, MAX_SEEDS) },
	{ "vmm", "NAME", "As for run (builtin with hardware KVM, else emulator)",
	  OPTION_LAUNCHER(struct qualify_options, launcher) },
	{ "headers", "DIR", "The build directory of a KERNEL that is an image file",
	  OPTION_TEXT(struct qualify_options, headers) },
	{ "modules", "DIR", "Its lib/modules/RELEASE directory, which is optional",
	  OPTION_TEXT(struct qualify_options, modules) },
	{ 0 }
};

static const char help[] =
	"Test the driver's hugetlb hooks on a kernel, in throw-away guests, and tell how to turn them on for it. "
	"KERNEL is a name or a directory as for run, or an image with --headers; without one it is the release that this machine runs. "
	"There are hooks for Linux 6.1, and for 6.12 and later. "
	"After a pass, the guests of run and bench get them, on every kernel with the same code. "
	"On 6.1 a pass turns nothing on: those hooks re-implement the kernel, and need a review of its code. "
	"A kernel whose own HVO is known to be broken fails without a test."
	"\vExit status: 0 if all passed; 1 if one failed; 2 for bad usage; 125 if one could not be tested.\n\n"
	"Examples:\n"
	"  pvflush qualify --if-needed " KERNEL_DEFAULT "\n"
	"  pvflush qualify ~/linux\n"
	"  pvflush qualify --headers usr/src/linux-headers boot/vmlinuz";

static int check_image_options(const struct qualify_options *given, struct error *error)
{
	bool is_image = file_is_regular(given->kernels.items[0]);

	if (given->headers && (given->kernels.count > 1 || !is_image))
		return error_usage(error, "--headers goes with one KERNEL, which is an image file");
	if (given->modules && !given->headers)
		return error_usage(error, "--modules goes with --headers");
	return 0;
}

static int run_script(const struct qualify_options *given, struct error *error)
{
	char *script = path_of_part("pvflush-qualify");
	struct strings argv = { 0 };
	int failed;

	strings_append(&argv, script, given->if_needed ? "if-needed" : "always");
	strings_addf(&argv, "%u", given->seeds);
	if (given->headers) {
		/* The headers stand for the kernel, and the image is fingerprinted and booted. */
		char *headers = path_absolute(given->headers);
		char *image = path_absolute(given->kernels.items[0]);

		setenv("PVFLUSH_KERNEL_IMAGE", image, 1);
		strings_append(&argv, headers, "--", "--kernel", image);
		free(headers);
		free(image);
	} else {
		strings_extend(&argv, &given->kernels);
		strings_add(&argv, "--");
	}
	if (given->modules)
		strings_append(&argv, "--modules", given->modules);
	strings_append(&argv, "--vmm", given->launcher->name);
	failed = process_run(&argv, error);
	strings_free(&argv);
	free(script);
	return failed;
}

int command_qualify(int argc, char **argv, struct error *error)
{
	/* The tests do not depend on the transport, so the slower lab would add nothing. */
	struct qualify_options given = {
		.launcher = host_kvm_obstacle() ? &launcher_emulator : &launcher_builtin,
		.seeds = 2,
	};
	const struct syntax syntax = {
		.usage = "[KERNEL...]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &given }),
		.words = &given.kernels,
	};
	int failed = options_parse(&syntax, argc, argv, error);
	struct utsname system;

	uname(&system);
	if (!given.kernels.count)
		strings_add(&given.kernels, system.release);
	failed = failed || check_image_options(&given, error) || run_script(&given, error) ? -1 : 0;
	strings_free(&given.kernels);
	return failed;
}
