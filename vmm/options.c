// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/options.h"

#include "vmm/base/layout.h"

int options_read(struct vm_config *config, int argc, char **argv, struct error *error)
{
	const struct syntax syntax = {
		.usage = "--kernel PATH",
		.help = "Run one guest on KVM, and serve the pvflush hypercall. Usually started by \"pvflush run\". "
			"The guest has one vCPU and 512 MiB of RAM unless told otherwise."
			"\vExit status: 0 after power-off, reboot or halt; 2 for usage; 124 on a time-out; "
			"125 if the guest could not start, or crashed.",
		.groups = OPTION_GROUPS({ .rows = vm_boot_options, .base = config },
					{ .rows = vm_options, .base = config }),
	};

	config->append = "console=ttyS0";
	config->memory.size = 512 * MIB;
	config->memory.low_size = LAYOUT_HOLE_START;
	config->memory.high_address = LAYOUT_HOLE_END;
	if (options_parse(&syntax, argc, argv, error))
		return -1;

	if (!config->kernel && !config->probe)
		return error_usage(error, "--kernel is missing");
	config->vcpu_count = config->vcpu_count ?: config->apic_ids.count ?: 1;
	return vm_config_check(config, error);
}
