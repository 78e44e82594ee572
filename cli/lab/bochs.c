// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/bochs.h"

#include <elf.h>
#include <string.h>

#include "cli/lab/emulator.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"

static int bochs_command(const struct machine *machine, const struct boot *boot,
			 struct strings *argv, struct error *error)
{
	char start[SELFMAG] = "";

	if (boot->channel == CHANNEL_CONSOLE)
		return error_usage(
			error,
			"Bochs has no console on stdin and stdout, so it needs a command, and has no --dry-run");
	file_read_start(boot->kernel, start, sizeof(start));
	if (memcmp(start, ELFMAG, SELFMAG) != 0)
		return error_set(error, "kernel %s: Bochs needs an ELF vmlinux", boot->kernel);

	strings_add_part(argv, "pvflush-lab-bochs");
	strings_add(argv, boot->scratch);
	strings_addf(argv, "%u", machine->vm.vcpu_count);
	strings_addf(argv, "%" PRIu64, size_round_up(machine->vm.memory.size, MIB) / MIB);
	strings_append(argv, boot->kernel, boot->initrd);
	/*
	 * The kernel spins while it sends each character, so the console gets the highest speed. Linux
	 * takes the speed from the first console=ttyS0 on its command line.
	 */
	strings_addf(argv, "console=ttyS0,115200 %s", boot->command_line);
	strings_add(argv, boot->console);
	for (size_t i = 0; i < BOCHS_OUTPUTS; i++)
		strings_add(argv,
			    i < machine->outputs.count ? machine->outputs.items[i] : "/dev/null");
	return emulator_add_command("bochs", argv, error);
}

const struct launcher launcher_bochs = {
	.name = "emulator",
	/* Of the 8-bit APIC ids, one is the broadcast and one goes to the I/O APIC. */
	.most_vcpus = 254,
	.serial_input = "/dev/ttyS2",
	/*
	 * The TSC counts 10^9 instructions a second, whatever rate CPUID reports. A triple fault ends
	 * Bochs, so a guest that reboots that way ends as it does under the other VMMs.
	 */
	.kernel_options = "tsc_early_khz=1000000 tsc=reliable idle=halt reboot=triple",
	.command = bochs_command,
};
