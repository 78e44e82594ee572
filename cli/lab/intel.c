// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/intel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/lab/bochs.h"
#include "cli/lab/emulator.h"
#include "cli/vm/guest/cpio.h"
#include "cli/vm/launch/builtin.h"
#include "shared/lib/file.h"
#include "shared/lib/output.h"
#include "shared/lib/path.h"
#include "shared/protocol/plan.h"

static bool is_available(void)
{
	return true;
}

static int check_guest(const struct lab_options *options, const struct machine *guest,
		       struct error *error)
{
	const struct launcher *launcher = guest->launcher;
	const struct vm_config *vm = &guest->vm;
	bool is_on_bochs = !launcher->needs_kvm;
	const char *no_files = "Bochs has no virtio, and sees only the files that --copy brings";
	const struct {
		bool refused;
		const char *name;
		const char *reason;
	} limits[] = {
		{ !is_on_bochs && launcher != &launcher_builtin, "--vmm qemu or libvirt",
		  "they need this machine's files, which Bochs cannot reach" },
		{ guest->root, "--root", no_files },
		{ vm->share_count, "--share", no_files },
		{ vm->disk_count, "--disk", no_files },
		{ vm->tap, "--tap", "Bochs is given no network" },
		{ guest->gdb, "--gdb", "Debian's Bochs has no stub for gdb" },
		{ options->threads > 1, "--lab-threads", "Bochs has one thread" },
		{ is_on_bochs && vm->pin.count, "--pin", "Bochs has one thread" },
		{ is_on_bochs && vm->memory.huge_page_size, "--hugepages",
		  "Bochs allocates its own memory" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].refused)
			return error_usage(error, "%s cannot be used with --lab-cpu intel: %s",
					   limits[i].name, limits[i].reason);
	return 0;
}

static uint64_t pass_files(const struct machine *guest, const struct boot *boot,
			   struct strings *argv)
{
	const char *const inputs[] = { boot->kernel, boot->initrd };
	uint64_t memory = 0;
	struct stat file;

	(void)guest;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		if (!inputs[i] || stat(inputs[i], &file))
			continue;
		strings_addf(argv, "--copy=%s", inputs[i]);
		memory += cpio_cost((uint64_t)file.st_size);
	}
	strings_addf(argv, "--output=%s", boot->console);
	if (boot->stats)
		strings_addf(argv, "--output=%s", boot->stats);
	return memory;
}

static int fetch_emulator(const struct lab_options *options, struct error *error)
{
	(void)options;
	return emulator_fetch("bochs", error);
}

static int check_output(const struct machine *lab, size_t index, const char *path,
			const char *program, struct error *error)
{
	if (path_is_under(path, "/dev") || path_is_under(path, "/proc"))
		return error_usage(error, "--output: the lab has its own %s", path);
	if (file_is_same(path, program))
		return error_usage(error, "--output %s would overwrite the command", path);
	if ((index && output_is_same(path, lab->outputs.items[0])) ||
	    (lab->vm.console && output_is_same(path, lab->vm.console)))
		return error_usage(error, "%s is given for two outputs", path);
	return output_check(path, error);
}

/* In the lab, the path of each output becomes a link to the printer port that leads to that file. */
static int link_outputs(const struct machine *lab, struct job *job, const char *program,
			struct error *error)
{
	/* $0 is the number of the port, $1 the path, and the rest is the command to go on with. */
	static const char link_and_run[] =
		"mkdir -p \"${1%/*}/\" && ln -sf /dev/lp$0 \"$1\" || exit 125; shift; exec \"$@\"";
	int failed = 0;

	if (lab->outputs.count > BOCHS_OUTPUTS)
		return error_usage(error, "--output: at most %d can be given", BOCHS_OUTPUTS);
	for (size_t i = 0; !failed && i < lab->outputs.count; i++) {
		char *path = path_absolute(lab->outputs.items[i]);

		failed = check_output(lab, i, path, program, error);
		strings_add(&job->command, GUEST_BUSYBOX);
		strings_append(&job->command, "sh", "-c", link_and_run);
		strings_addf(&job->command, "%zu", i);
		strings_add(&job->command, path);
		free(path);
	}
	return failed;
}

static int prepare(const struct lab_options *options, struct machine *lab, struct job *job,
		   const char *program, struct error *error)
{
	lab->launcher = &launcher_bochs;
	/* Bochs counts a fast string instruction once for each byte, so guests must not use them. */
	strings_add(&lab->append, "clearcpuid=erms,fsrm");
	/* With APICv, Bochs refuses every entry to a guest. */
	strings_addf(&lab->modules, "kvm_intel enable_apicv=0 ept=%d", options->npt == LAB_NPT_ON);
	if (lab->outputs.count)
		strings_append(&lab->modules, "parport_pc io=0x378,0x278 irq=none,none", "lp");
	if (strchr(program, '/') && file_is_regular(program))
		strings_add(&job->files, program);
	return link_outputs(lab, job, program, error) ?: check_guest(options, lab, error);
}

const struct lab_model intel_lab = {
	.emulator = &launcher_bochs,
	.is_available = is_available,
	.check_guest = check_guest,
	.pass_files = pass_files,
	.fetch_emulator = fetch_emulator,
	.prepare = prepare,
};
