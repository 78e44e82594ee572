// SPDX-License-Identifier: GPL-2.0-only
/* Launches pvflush-vmm. */
#include <stdlib.h>

#include "cli/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"

static void add_option(struct strings *argv, const char *name, const char *value)
{
	if (value)
		strings_append(argv, name, value);
}

static int builtin_command(const struct machine *machine, const struct boot *boot,
			   struct strings *argv)
{
	static const char *const channels[] = {
		[CHANNEL_NONE] = NULL,
		[CHANNEL_SERIAL] = "serial",
		[CHANNEL_VIRTIO] = "virtio",
	};
	char *vmm = path_of_part("pvflush-vmm");

	strings_add(argv, vmm);
	free(vmm);

	add_option(argv, "--kernel", boot->kernel);
	add_option(argv, "--initrd", boot->initrd);
	add_option(argv, "--append", boot->command_line);
	strings_addf(argv, "--cpus=%u", machine->cpus);
	strings_addf(argv, "--memory=%" PRIu64 "K", size_round_up(machine->memory, KIB) / KIB);
	add_option(argv, "--hugepages", machine->hugepages);
	add_option(argv, "--engine", machine->engine);
	add_option(argv, "--pin", machine->pin);
	add_option(argv, "--apic-ids", machine->apic_ids);
	if (machine->reclaim)
		strings_add(argv, "--reclaim");
	if (machine->guest_counters)
		strings_add(argv, "--guest-counters");

	for (size_t i = 0; i < machine->disks.count; i++)
		add_option(argv, "--disk", machine->disks.items[i]);
	for (size_t i = 0; i < machine->shares.count; i++)
		add_option(argv, "--share", machine->shares.items[i]);
	add_option(argv, "--tap", machine->tap);

	add_option(argv, "--channel", channels[boot->channel]);
	add_option(argv, "--console", boot->console);
	add_option(argv, "--stats", boot->stats);
	return STATUS_OK;
}

const struct launcher launcher_builtin = {
	.name = "builtin",
	.needs_kvm = true,
	.virtio_transport = "virtio_mmio",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = "",
	.command = builtin_command,
};
