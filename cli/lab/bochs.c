// SPDX-License-Identifier: GPL-2.0-only
/* Launches Bochs, which emulates an Intel CPU: for the lab, or for a guest without KVM. */
#include <elf.h>
#include <string.h>

#include "cli/vm/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"

int bochs_check(const struct machine *machine, struct error *error)
{
	const struct launcher *launcher = machine->launcher;
	const struct vm_config *vm = &machine->vm;
	bool is_direct = !launcher->needs_kvm;
	const char *no_files = "Bochs has no virtio, and sees only the files that --copy brings";
	const struct {
		bool refused;
		const char *name;
		const char *reason;
	} options[] = {
		{ !is_direct && launcher != &launcher_builtin, "--vmm qemu or libvirt",
		  "they need this machine's files, which Bochs cannot reach" },
		{ machine->root, "--root", no_files },
		{ vm->share_count, "--share", no_files },
		{ vm->disk_count, "--disk", no_files },
		{ vm->tap, "--tap", "Bochs is given no network" },
		{ machine->gdb, "--gdb", "Debian's Bochs has no stub for gdb" },
		{ machine->lab_settings.threads > 1, "--lab-threads", "Bochs has one thread" },
		{ is_direct && vm->pin.count, "--pin", "Bochs has one thread" },
		{ is_direct && vm->memory.huge_page_size, "--hugepages",
		  "Bochs allocates its own memory" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].refused)
			return error_usage(error, "%s cannot be used with --lab-cpu intel: %s",
					   options[i].name, options[i].reason);
	return 0;
}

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
	/* The kernel spins while a character is sent. Only the first mention can set the speed. */
	strings_addf(argv, "console=ttyS0,115200 %s", boot->command_line);
	strings_add(argv, boot->console);
	for (size_t i = 0; i < BOCHS_OUTPUTS; i++)
		strings_add(argv,
			    i < machine->outputs.count ? machine->outputs.items[i] : "/dev/null");
	return launcher_add_emulator("bochs", argv, error);
}

const struct launcher launcher_bochs = {
	.name = "emulator",
	.serial_input = "/dev/ttyS2",
	/* The TSC counts instructions, whatever rate CPUID names. A triple fault ends Bochs. */
	.kernel_options = "tsc_early_khz=1000000 tsc=reliable idle=halt reboot=triple",
	.command = bochs_command,
};
