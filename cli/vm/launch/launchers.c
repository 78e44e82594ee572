// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/launch/launchers.h"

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

static int check_offered(const struct machine *machine, struct error *error)
{
	const struct launcher *launcher = machine->launcher;
	bool builtin = launcher == &launcher_builtin;
	const struct {
		bool refused;
		const char *name;
		const char *needs;
	} options[] = {
		{ machine->vm.reclaim && !builtin, "--reclaim", "builtin" },
		{ machine->vm.apic_ids.count && !builtin, "--apic-ids", "builtin" },
		{ machine->vm.stats && !builtin, "--stats", "builtin" },
		{ machine->hyperv && !launcher->offers_hyperv, "--hyperv", "qemu or libvirt" },
		{ machine->host_module && !launcher->needs_kvm, "--host-module",
		  "builtin, qemu or libvirt" },
		{ machine->gdb && !launcher->offers_gdb, "--gdb", "qemu or emulator" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].refused)
			return error_usage(error, "%s needs --vmm %s, not %s", options[i].name,
					   options[i].needs, launcher->name);
	return 0;
}

static int check_vcpus(const struct machine *machine, struct error *error)
{
	const struct launcher *launcher = machine->launcher;

	if (!launcher->most_vcpus || machine->vm.vcpu_count <= launcher->most_vcpus)
		return 0;
	return error_usage(error, "--vmm %s has at most %u vCPUs, not %u; --vmm builtin has more",
			   launcher->name, launcher->most_vcpus, machine->vm.vcpu_count);
}

int launcher_check_slots(const struct machine *machine, bool has_channel, struct error *error)
{
	const struct launcher *launcher = machine->launcher;
	const struct vm_config *vm = &machine->vm;
	unsigned int count = vm->disk_count + vm->share_count + (vm->tap != NULL);

	if (!launcher->device_slots || count + has_channel <= launcher->device_slots)
		return 0;
	return error_usage(
		error,
		"--vmm %s has PCI slots for at most %u of --disk, --share, --root and --tap together, not %u",
		launcher->name, launcher->device_slots - has_channel, count);
}

int launcher_check(const struct machine *machine, struct error *error)
{
	const struct vm_host *host = &machine->host;

	if ((host->check && host->check(machine, error)) || check_offered(machine, error) ||
	    check_vcpus(machine, error))
		return -1;
	if (machine->gdb_wait && !machine->gdb)
		return error_usage(error, "--gdb-wait needs --gdb SOCKET");
	/* Under shadow paging KVM can drop a Hyper-V flush and report success, and a guest cannot tell. */
	if (machine->hyperv && host->nested_paging_obstacle)
		return error_usage(error, "--hyperv needs EPT or NPT, %s",
				   host->nested_paging_obstacle);
	if (machine->host_module && host->require_module && host->require_module(error))
		return error_prefix(error, "--host-module");
	return 0;
}
