// SPDX-License-Identifier: GPL-2.0-only
#include "cli/launch/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/message.h"
#include "shared/lib/process.h"
#include "shared/lib/values.h"

static const struct launcher *const launchers[] = {
	&launcher_builtin,
	&launcher_qemu,
	&launcher_libvirt,
	&launcher_emulator,
};

int launcher_find(const char *name, const struct launcher **launcher)
{
	const char *names[ARRAY_SIZE(launchers) + 1] = { NULL };
	unsigned int index;

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		names[i] = launchers[i]->name;
	if (reported(value_choice("--vmm", name, names, &index, &cause)))
		return STATUS_USAGE;
	*launcher = launchers[index];
	return STATUS_OK;
}

int launcher_refuse_builtin_options(const struct machine *machine)
{
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ machine->reclaim, "--reclaim" },
		{ machine->apic_ids, "--apic-ids" },
		{ machine->stats, "--stats" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return fail_usage("%s needs --vmm builtin, not %s", options[i].name,
					  machine->launcher->name);
	return STATUS_OK;
}

int launcher_validate(const struct machine *machine, const struct boot *boot)
{
	struct strings argv = { 0 };
	char *output = NULL;
	struct boot inputs = { .kernel = boot->kernel,
			       .initrd = boot->initrd,
			       .command_line = boot->command_line };
	int status = launcher_builtin.command(machine, &inputs, &argv);

	strings_add(&argv, "--validate");
	if (!status)
		status = reported(
			process_capture((const char *const *)argv.items, false, &output, &cause));
	strings_free(&argv);
	free(output);
	return status;
}

char *launcher_disk_path(const char *disk, bool *read_only)
{
	const char *comma = strrchr(disk, ',');

	*read_only = comma && !strcmp(comma, ",ro");
	return checked(strndup(disk, *read_only ? (size_t)(comma - disk) : strlen(disk)));
}
