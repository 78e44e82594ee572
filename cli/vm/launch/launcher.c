// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/launch/launcher.h"

#include <stdlib.h>

#include "cli/vm/host.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"

static int builtin_command(const struct machine *machine, const struct boot *boot,
			   struct strings *argv, struct error *error)
{
	struct vm_config config = machine->vm;

	(void)error;
	config.kernel = boot->kernel;
	config.initrd = boot->initrd;
	config.append = boot->command_line;
	config.channel = boot->channel;
	config.console = boot->console;
	config.stats = boot->stats;
	strings_add_part(argv, "pvflush-vmm");
	vm_config_format(&config, argv);
	return 0;
}

const struct launcher launcher_builtin = {
	.name = "builtin",
	.needs_kvm = true,
	.virtio_transport = "virtio_mmio",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = "",
	.command = builtin_command,
};

const struct launcher *const launchers[] = {
	&launcher_builtin,
	&launcher_qemu,
	&launcher_libvirt,
	&launcher_emulator,
};

const char *const launcher_names[] = { "builtin", "qemu", "libvirt", "emulator", NULL };

int option_launcher(const struct option_value *value, struct error *error)
{
	int index = option_choose(value, launcher_names, error);

	if (index < 0)
		return -1;
	*(const struct launcher **)value->field = launchers[index];
	return 0;
}

const struct launcher *launcher_choose(const struct machine *machine)
{
	bool is_intel = machine->lab_settings.cpu == LAB_CPU_INTEL;

	return is_intel && !machine->launcher->needs_kvm ? &launcher_bochs : machine->launcher;
}

int launcher_add_emulator(const char *name, struct strings *argv, struct error *error)
{
	char *tool = path_of_part("pvflush-lab-emulator"), *words;
	int failed = process_capture((const char *[]){ tool, name, NULL }, false, &words, error);

	if (!failed)
		strings_split(argv, words, "\n");
	free(words);
	free(tool);
	return failed;
}

static bool host_has_nested_paging(void)
{
	/* A kernel with both vendors' KVM built in shows both parameters. */
	char *value =
		read_first_line(__builtin_cpu_is("intel") ? "/sys/module/kvm_intel/parameters/ept" :
							    "/sys/module/kvm_amd/parameters/npt");
	bool is_on = value && (*value == 'Y' || *value == '1');

	free(value);
	return is_on;
}

static bool is_on_this_kvm(const struct machine *machine)
{
	return machine->launcher->needs_kvm && machine->lab != LAB_ALWAYS && !host_kvm_obstacle();
}

/* Under shadow paging KVM can drop a Hyper-V flush and report success, and a guest cannot tell. */
static int check_hyperv(const struct machine *machine, struct error *error)
{
	if (machine->lab_settings.npt == LAB_NPT_OFF)
		return error_usage(error,
				   "--hyperv needs EPT or NPT, which --lab-npt off takes away");
	if (is_on_this_kvm(machine) && !host_has_nested_paging())
		return error_usage(error,
				   "--hyperv needs EPT or NPT, and this host's KVM uses neither");
	return 0;
}

int launcher_check(const struct machine *machine, struct error *error)
{
	const struct launcher *launcher = machine->launcher;
	const struct lab_settings *lab = &machine->lab_settings;
	bool builtin = launcher == &launcher_builtin;
	const struct {
		bool refused;
		const char *name;
		const char *needs;
	} options[] = {
		{ machine->vm.reclaim && !builtin, "--reclaim", "builtin" },
		{ machine->vm.apic_ids.count && !builtin, "--apic-ids", "builtin" },
		{ machine->vm.stats && !builtin, "--stats", "builtin" },
		/* Higher APIC ids take KVM's x2APIC. */
		{ machine->vm.vcpu_count > UINT8_MAX && !launcher->needs_kvm,
		  "a guest of over 255 vCPUs", "builtin, qemu or libvirt" },
		{ machine->hyperv && !launcher->offers_hyperv, "--hyperv", "qemu or libvirt" },
		{ machine->gdb && !launcher->offers_gdb, "--gdb", "qemu or emulator" },
	};

	if (lab->cpu == LAB_CPU_INTEL && !is_on_this_kvm(machine) && bochs_check(machine, error))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].refused)
			return error_usage(error, "%s needs --vmm %s, not %s", options[i].name,
					   options[i].needs, launcher->name);
	if (lab->threads > 1 && lab->cpus && lab->cpus != lab->threads)
		return error_usage(error, "--lab-threads %u gives the lab as many CPUs, not %u",
				   lab->threads, lab->cpus);
	if (machine->gdb_wait && !machine->gdb)
		return error_usage(error, "--gdb-wait needs --gdb SOCKET");
	return machine->hyperv ? check_hyperv(machine, error) : 0;
}

int launcher_validate(const struct machine *machine, const struct boot *boot, struct error *error)
{
	struct strings argv = { 0 };
	char *output = NULL;
	struct boot inputs = { .kernel = boot->kernel,
			       .initrd = boot->initrd,
			       .command_line = boot->command_line };
	int failed;

	builtin_command(machine, &inputs, &argv, error);
	strings_add(&argv, "--validate");
	failed = process_capture((const char *const *)argv.items, false, &output, error);
	strings_free(&argv);
	free(output);
	return failed;
}
