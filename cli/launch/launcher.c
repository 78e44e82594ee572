// SPDX-License-Identifier: GPL-2.0-only
#include "cli/launch/launcher.h"

#include <stdlib.h>

#include "shared/lib/file.h"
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

int launcher_refuse_builtin_options(const struct machine *machine, struct error *error)
{
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ machine->vm.reclaim, "--reclaim" },
		{ machine->vm.apic_ids.count, "--apic-ids" },
		{ machine->vm.stats, "--stats" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return error_usage(error, "%s needs --vmm builtin, not %s", options[i].name,
					   machine->launcher->name);
	return 0;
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
