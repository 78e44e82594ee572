// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/machine.h"

#include <stdlib.h>
#include <string.h>

#include "kernel_table.h"

const struct option_row machine_system_options[] = {
	{ "kernel", "NAME|PATH",
	  "One of " KERNEL_NAMES " or latest (" KERNEL_DEFAULT "), "
	  "with -amd64 for the generic flavour or -rt-amd64 for the real-time one; "
	  "a Debian release; a built kernel tree; or a bzImage or vmlinux",
	  OPTION_TEXT(struct machine, kernel) },
	{ "initrd", "PATH", "An initrd. Without a command, its own init runs",
	  OPTION_TEXT(struct machine, initrd) },
	{ "append", "TEXT", "Add to the kernel's command line; repeatable",
	  OPTION_TEXTS(struct machine, append) },
	{ "copy", "PATH",
	  "Copy a file or tree, with its libraries and interpreters, to the same path; repeatable",
	  OPTION_TEXTS(struct machine, copies) },
	{ "module", "'NAME [PARAMETER...]'", "Load one of the kernel's modules; repeatable",
	  OPTION_TEXTS(struct machine, modules) },
	{ "no-driver", NULL, "Do not load /pvflush.ko", OPTION_FLAG(struct machine, no_driver) },
	{ "driver", "PATH", "The pvflush.ko for a kernel given by path",
	  OPTION_TEXT(struct machine, driver) },
	{ "modules", "DIR", "The lib/modules/RELEASE directory of a kernel given by path",
	  OPTION_TEXT(struct machine, module_directory) },
	{ 0 }
};

/* A bare NAME passes our own value on. If we have none, the guest has none, as in "docker run". */
static int parse_variable(const struct option_value *value, struct error *error)
{
	const char *text = value->text;
	const char *ours = getenv(text);

	if (!*text || *text == '=')
		return option_refuse(value, error, "NAME or NAME=VALUE");
	if (strchr(text, '='))
		strings_add(value->field, text);
	else if (ours)
		strings_addf(value->field, "%s=%s", text, ours);
	return 0;
}

const struct option_row machine_command_options[] = {
	{ "root", "DIR",
	  "Run on this tree, such as /. It is read-only, under an overlay that is thrown away",
	  OPTION_TEXT(struct machine, root) },
	{ "user", "NAME[:GROUP]", "Run the command as this user, by name or number (root)",
	  OPTION_TEXT(struct machine, user) },
	{ "env", "NAME[=VALUE]", "Set a variable, or pass ours on; repeatable",
	  OPTION(parse_variable, struct strings, struct machine, variables) },
	{ "workdir", "DIR", "The guest's directory to start in (the path of ours)",
	  OPTION_TEXT(struct machine, workdir) },
	{ 0 }
};

const struct option_row machine_launch_options[] = {
	{ "connect", "URI", "For --vmm libvirt: a local libvirtd, in place of the embedded driver",
	  OPTION_TEXT(struct machine, connect) },
	{ "host-module", NULL,
	  "Have pvflush_host.ko serve the guest's flushes. The lab loads it; elsewhere you do",
	  OPTION_FLAG(struct machine, host_module) },
	{ "hyperv", NULL,
	  "For --vmm qemu or libvirt: offer Hyper-V's TLB flush, and have the driver use it",
	  OPTION_FLAG(struct machine, hyperv) },
	{ "dry-run", NULL, "Print the command that would start the VM",
	  OPTION_FLAG(struct machine, dry_run) },
	{ 0 }
};

void machine_print_driver_switches(const struct machine *machine, const char *prefix, FILE *stream)
{
	if (machine->hyperv)
		fprintf(stream, " %shyperv=1", prefix);
	if (!machine->host_module)
		fprintf(stream, " %shost_module=0", prefix);
}

void machine_free(struct machine *machine)
{
	strings_free(&machine->append);
	strings_free(&machine->copies);
	strings_free(&machine->outputs);
	strings_free(&machine->modules);
	strings_free(&machine->variables);
}
