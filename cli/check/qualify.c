// SPDX-License-Identifier: GPL-2.0-only
/*
 * "pvflush qualify": has pvflush-qualify test each kernel in turn, and gathers what that program
 * finds as JSON. The text for people is written from the same JSON.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/check/kernel.h"
#include "cli/commands.h"
#include "cli/vm/host.h"
#include "cli/vm/launch/launchers.h"
#include "shared/lib/clock.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "kernel_table.h"

#define MAX_SEEDS 1000

struct qualify_options {
	struct strings kernels;
	const struct launcher *launcher;
	uint32_t seeds;
	double timeout;
	bool host_module;
	bool if_needed;
	bool json;
	const char *headers;
	const char *modules;
};

static const struct option_row options[] = {
	{ "host-module", NULL, "Test the kernel's KVM for pvflush_host.ko, in place of the driver",
	  OPTION_FLAG(struct qualify_options, host_module) },
	{ "if-needed", NULL,
	  "Do not test a kernel that is checked, or has a verdict for this module",
	  OPTION_FLAG(struct qualify_options, if_needed) },
	{ "json", NULL, "Print the verdicts and the ids as JSON",
	  OPTION_FLAG(struct qualify_options, json) },
	{ "timeout", "SECONDS", "Give up after this long, for all kernels together (no limit)",
	  OPTION_SECONDS(struct qualify_options, timeout) },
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
	"Test the driver's hugetlb hooks on a kernel, and that zeroing a page only once leaks no data, in throw-away guests, and tell how to turn them on for it. "
	"KERNEL is a name or a directory as for run, or an image with --headers; without one it is the kernel that this machine runs. "
	"There are hooks for Linux 6.1, and for 6.12 and later. "
	"After a pass, the guests of run and bench get them, on every kernel with the same code. "
	"On 6.1 a pass turns nothing on: those hooks re-implement the kernel, and need a review of its code. "
	"A kernel whose own HVO is known to be broken fails without a test. "
	"With --host-module the emulator boots the kernel as a KVM host, whose guest looks for stale reads under shadow paging."
	"\vExit status: 0 if all passed; 1 if one failed; 2 for bad usage; 124 after --timeout; "
	"125 if one could not be tested.\n\n"
	"Examples:\n"
	"  pvflush qualify --if-needed " KERNEL_DEFAULT "\n"
	"  pvflush qualify ~/linux\n"
	"  pvflush qualify --headers usr/src/linux-headers boot/vmlinuz\n"
	"  pvflush qualify --json --timeout 1h | jq -r '.kernels[].modprobe'";

static const char after_review[] =
	"Its code has been reviewed, so its hugetlb hooks are on already.";
static const char without_review[] =
	"That does not turn its hugetlb hooks on. On this series they re-implement parts of the\n"
	"kernel, so its code must be reviewed first; a maintainer starts with tools/fingerprint/review.\n"
	"Until then only the driver's force=1 turns them on, or PVFLUSH_ASSUME_REVIEWED=1 for the\n"
	"guests of pvflush run and bench.";
static const char after_pass[] =
	"The guests of pvflush run and bench now get the hugetlb hooks. What skips the kernel's own\n"
	"flushes and broadcasts still needs a review. On a machine that runs this kernel, or\n"
	"another with the same code, as root:\n";
static const char host_after_review[] =
	"Its KVM has been reviewed, so the host module serves there already.";
static const char host_after_pass[] =
	"The test ran kvm and kvm_amd under shadow paging. It cannot show that a flush serialises,\n"
	"so the host module does not promise that until a review. On a host that runs this kernel,\n"
	"or another with the same KVM, as root:\n";

static const char *module_of(const struct qualify_options *given)
{
	return given->host_module ? "pvflush_host" : "pvflush";
}

static void add_program(struct strings *argv, const struct qualify_options *given)
{
	strings_add_part(argv, "pvflush-qualify");
	if (given->host_module)
		strings_add(argv, "--host-module");
}

/* Given the release, pvflush-kernel would fetch Debian's packages although they are installed. */
static void add_running_kernel(struct strings *kernels)
{
	struct utsname system;
	char *headers;

	uname(&system);
	headers = format_text("/lib/modules/%s/build", system.release);
	strings_addf(kernels, "%s%s", access(headers, F_OK) ? "" : "/lib/modules/", system.release);
	free(headers);
}

static int check_options(const struct qualify_options *given, struct error *error)
{
	bool is_image = file_is_regular(given->kernels.items[0]);

	if (given->headers && (given->kernels.count > 1 || !is_image))
		return error_usage(error, "--headers goes with one KERNEL, which is an image file");
	if (given->modules && !given->headers)
		return error_usage(error, "--modules goes with --headers");
	if (given->host_module && given->launcher != &launcher_emulator)
		return error_usage(error, "--host-module runs only on --vmm emulator");
	return 0;
}

static int check_names(const struct qualify_options *given, struct error *error)
{
	struct strings argv = { 0 };
	int failed;

	if (given->headers)
		return 0;
	add_program(&argv, given);
	strings_add(&argv, "check_names");
	strings_extend(&argv, &given->kernels);
	failed = process_run(&argv, error);
	strings_free(&argv);
	return failed;
}

static void add_test_command(struct strings *argv, const struct qualify_options *given,
			     const char *kernel)
{
	add_program(argv, given);
	strings_append(argv, "qualify", given->if_needed ? "if-needed" : "always");
	strings_addf(argv, "%u", given->seeds);
	if (given->headers) {
		/* The headers stand for the kernel, and the image is fingerprinted and booted. */
		char *headers = path_absolute(given->headers);
		char *image = path_absolute(kernel);

		setenv("PVFLUSH_KERNEL_IMAGE", image, 1);
		strings_append(argv, headers, "--kernel", image);
		free(headers);
		free(image);
	} else {
		strings_add(argv, kernel);
	}
	if (given->modules) {
		char *modules = path_absolute(given->modules);

		setenv("PVFLUSH_KERNEL_MODULES", modules, 1);
		strings_append(argv, "--modules", modules);
		free(modules);
	}
	strings_append(argv, "--vmm", given->launcher->name);
}

/* Runs the test, and adds each line "KEY TEXT" that it prints to @result. Returns its status. */
static int run_test(const struct qualify_options *given, const char *kernel, double seconds,
		    json_t *result)
{
	struct strings argv = { 0 };
	struct error error = { STATUS_OK };
	char *output, *rest, *text;

	if (given->timeout) {
		strings_add(&argv, "timeout");
		strings_addf(&argv, "%g", seconds);
	}
	add_test_command(&argv, given, kernel);
	if (process_capture((const char *const *)argv.items, false, &output, &error) &&
	    *error.message)
		notice("%s", error.message);

	for (rest = output; (text = strsep(&rest, "\n"));) {
		const char *key = strsep(&text, " ");

		if (*key)
			json_object_set_new(result, key, text ? json_string(text) : json_true());
	}
	free(output);
	strings_free(&argv);
	return error.status;
}

static const char *name_verdict(int status)
{
	switch (status) {
	case STATUS_OK:
		return "passed";
	case STATUS_FOUND_FAULT:
		return "failed";
	case STATUS_TIMEOUT:
		return "timed-out";
	default:
		return "untested";
	}
}

static void print_pass(const struct qualify_options *given, const json_t *result)
{
	const char *module = module_of(given);

	printf("%s passed.\n", text_of(result, "release"));
	if (text_is(result, "standing", "checked")) {
		puts(given->host_module ? host_after_review : after_review);
	} else if (text_is(result, "modprobe", "")) {
		puts(without_review);
	} else {
		puts(given->host_module ? host_after_pass : after_pass);
		printf("  echo '%s' >>/etc/modprobe.d/%s.conf\n"
		       "  modprobe -r %s; modprobe %s\n",
		       text_of(result, "modprobe"), module, module, module);
	}
}

static void print_verdict(const struct qualify_options *given, const json_t *result)
{
	const char *release = text_of(result, "release");

	if (text_is(result, "verdict", "passed") && flag_of(result, "tested"))
		print_pass(given, result);
	else if (!text_is(result, "verdict", "failed"))
		return;
	else if (text_is(result, "standing", "faulty"))
		printf("%s failed. Keep HVO off there, as it is broken: %s.\n", release,
		       text_of(result, "reason"));
	else if (flag_of(result, "tested"))
		printf("%s failed. Do not turn the %s on for it.\n", release,
		       given->host_module ? "host module" : "hugetlb hooks");
	else
		printf("The code of %s has failed before. Without --if-needed it is tested again.\n",
		       release);
	/* The next kernel's test writes to stderr, which may be the same file. */
	fflush(stdout);
}

/* Adds the kernel's result to @results, and returns its exit status. */
static int qualify_kernel(const struct qualify_options *given, const char *kernel, double deadline,
			  json_t *results)
{
	json_t *result = json_pack("{s:o?, s:n, s:n, s:n, s:n, s:b, s:n, s:n}", "kernel",
				   json_string(kernel), "release", "id", "standing", "verdict",
				   "tested", false, "reason", "modprobe");
	double seconds = deadline - clock_seconds();
	int status = given->timeout && seconds <= 0 ? STATUS_TIMEOUT :
						      run_test(given, kernel, seconds, result);

	json_object_set_new(result, "verdict", json_string(name_verdict(status)));
	if (status == STATUS_OK && text_is(result, "standing", "qualified"))
		json_object_set_new(result, "modprobe",
				    json_sprintf("options %s qualified=%s", module_of(given),
						 text_of(result, "id")));

	if (status == STATUS_TIMEOUT)
		notice("%s has no verdict: timed out after %g s", kernel, given->timeout);
	else if (status == STATUS_FAILED && !text_is(result, "reason", ""))
		notice("%s cannot be tested here: %s", text_of(result, "release"),
		       text_of(result, "reason"));
	if (!given->json)
		print_verdict(given, result);
	json_array_append_new(results, result);
	return status;
}

static int qualify_all(const struct qualify_options *given, struct error *error)
{
	json_t *report = json_pack("{s:s, s:[]}", "pvflush", PACKAGE_VERSION, "kernels");
	double deadline = clock_seconds() + given->timeout;
	int worst = STATUS_OK;

	for (size_t i = 0; i < given->kernels.count; i++) {
		int status = qualify_kernel(given, given->kernels.items[i], deadline,
					    json_object_get(report, "kernels"));

		worst = status > worst ? status : worst;
	}
	if (given->json) {
		json_dumpf(report, stdout, JSON_INDENT(1));
		putchar('\n');
	}
	json_decref(report);
	return worst ? error_silent(error, worst) : 0;
}

int command_qualify(int argc, char **argv, struct error *error)
{
	struct qualify_options given = { .seeds = 2 };
	const struct syntax syntax = {
		.usage = "[KERNEL...]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &given }),
		.words = &given.kernels,
	};
	bool failed = options_parse(&syntax, argc, argv, error);

	/*
	 * The driver's tests do not depend on the transport, so the slower lab would add nothing. Only
	 * the emulator offers its guest the means to run KVM.
	 */
	if (!given.launcher)
		given.launcher = given.host_module || host_kvm_obstacle() ? &launcher_emulator :
									    &launcher_builtin;
	if (!given.kernels.count)
		add_running_kernel(&given.kernels);
	failed = failed || check_options(&given, error) ||
		 path_require_part("pvflush-qualify", error) || check_names(&given, error) ||
		 qualify_all(&given, error);
	strings_free(&given.kernels);
	return failed ? -1 : 0;
}
