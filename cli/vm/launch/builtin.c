// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/launch/builtin.h"

#include <stdlib.h>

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

int builtin_validate(const struct machine *machine, const struct boot *boot, struct error *error)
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
