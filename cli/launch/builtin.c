// SPDX-License-Identifier: GPL-2.0-only
/* Launches pvflush-vmm. */
#include "cli/launch/launcher.h"
#include "shared/lib/file.h"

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
