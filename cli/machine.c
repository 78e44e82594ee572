// SPDX-License-Identifier: GPL-2.0-only
#include "cli/machine.h"

#include <errno.h>

#include "shared/lib/message.h"
#include "shared/lib/values.h"

#define LAB_MAX_CPUS 64

enum {
	OPTION_APIC_IDS = 0x100,
	OPTION_APPEND,
	OPTION_CONNECT,
	OPTION_CONSOLE,
	OPTION_COPY,
	OPTION_DISK,
	OPTION_DRIVER,
	OPTION_DRY_RUN,
	OPTION_HUGEPAGES,
	OPTION_INITRD,
	OPTION_LAB,
	OPTION_LAB_CPUS,
	OPTION_LAB_NPT,
	OPTION_MEMORY,
	OPTION_MODULE,
	OPTION_MODULES,
	OPTION_NO_DRIVER,
	OPTION_PIN,
	OPTION_RECLAIM,
	OPTION_SHARE,
	OPTION_STATS,
	OPTION_TAP,
	OPTION_TIMEOUT,
};

const char *const machine_engines[] = { "auto", "lazy", "helper", NULL };

static int parse_hugepages(struct machine *machine, const char *text)
{
	uint64_t size;

	if (reported(value_size("--hugepages", text, &size, &cause)))
		return STATUS_USAGE;
	if (size != 2 * MIB && size != GIB)
		return fail_usage("--hugepages takes 2M or 1G, not '%s'", text);
	machine->hugepages = size == GIB ? "1G" : "2M";
	return STATUS_OK;
}

static error_t parse_lab_use_option(int key, char *text, struct argp_state *state)
{
	static const char *const uses[] = { "auto", "always", "never", NULL };
	static const char *const npt_states[] = { "on", "off", NULL };
	struct machine *machine = state->input;
	unsigned int index = 0;
	int status;

	switch (key) {
	case OPTION_LAB:
		status = reported(value_choice("--lab", text, uses, &index, &cause));
		machine->lab = index;
		return status;
	case OPTION_LAB_CPUS:
		return reported(value_count("--lab-cpus", text, 1, LAB_MAX_CPUS,
					    &machine->lab_settings.cpus, &cause));
	case OPTION_LAB_NPT:
		status = reported(value_choice("--lab-npt", text, npt_states, &index, &cause));
		machine->lab_settings.shadow_paging = index == 1;
		return status;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_basic_option(int key, char *text, struct argp_state *state)
{
	struct machine *machine = state->input;

	switch (key) {
	case OPTION_MEMORY:
		return reported(value_size("--memory", text, &machine->memory, &cause));
	case OPTION_TIMEOUT:
		return reported(value_seconds("--timeout", text, &machine->timeout, &cause));
	case OPTION_MODULE:
		strings_add(&machine->modules, text);
		return 0;
	case OPTION_CONSOLE:
		machine->console = text;
		return 0;
	case OPTION_DRY_RUN:
		machine->dry_run = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct machine *machine = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = machine;
		state->child_inputs[1] = machine;
		break;
	case ARGP_KEY_END:
		if (machine->reclaim && machine->hugepages)
			return fail_usage(
				"--reclaim cannot be used with --hugepages, whose pages stay reserved");
		break;
	case OPTION_APIC_IDS:
		machine->apic_ids = text;
		break;
	case OPTION_APPEND:
		strings_add(&machine->append, text);
		break;
	case OPTION_CONNECT:
		machine->connect = text;
		break;
	case OPTION_COPY:
		strings_add(&machine->copies, text);
		break;
	case OPTION_DISK:
		strings_add(&machine->disks, text);
		break;
	case OPTION_DRIVER:
		machine->driver = text;
		break;
	case OPTION_HUGEPAGES:
		return parse_hugepages(machine, text);
	case OPTION_INITRD:
		machine->initrd = text;
		break;
	case OPTION_MODULES:
		machine->module_directory = text;
		break;
	case OPTION_NO_DRIVER:
		machine->no_driver = true;
		break;
	case OPTION_PIN:
		machine->pin = text;
		break;
	case OPTION_RECLAIM:
		machine->reclaim = true;
		break;
	case OPTION_SHARE:
		strings_add(&machine->shares, text);
		break;
	case OPTION_STATS:
		machine->stats = text;
		break;
	case OPTION_TAP:
		machine->tap = text;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option lab_use_options[] = {
	{ NULL, 0, NULL, 0, "The lab, which emulates a host with hardware KVM:", 4 },
	{ "lab", OPTION_LAB, "auto|always|never", 0, "When to use it (auto: without hardware KVM)",
	  4 },
	{ "lab-npt", OPTION_LAB_NPT, "on|off", 0,
	  "Nested paging in the lab (on). Only 'off' exposes every lost flush", 4 },
	{ "lab-cpus", OPTION_LAB_CPUS, "N", 0, "The lab's CPUs, which share one thread (1)", 4 },
	{ 0 }
};

const struct argp machine_lab_use_options = { .options = lab_use_options,
					      .parser = parse_lab_use_option };

static const struct argp_option basic_options[] = {
	{ "memory", OPTION_MEMORY, "SIZE", 0, "RAM, such as 4G or 1.5GiB; a bare number is MiB",
	  2 },
	{ "module", OPTION_MODULE, "'NAME [PARAMETER...]'", 0,
	  "Load one of the kernel's modules; repeatable", 1 },
	{ "timeout", OPTION_TIMEOUT, "SECONDS", 0, "End the VM after this long, with status 124",
	  5 },
	{ "console", OPTION_CONSOLE, "FILE", 0, "Save the kernel's messages", 5 },
	{ "dry-run", OPTION_DRY_RUN, NULL, 0, "Print the command that would start the VM", 5 },
	{ 0 }
};

const struct argp machine_basic_options = { .options = basic_options,
					    .parser = parse_basic_option };

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "The guest's system:", 1 },
	{ "initrd", OPTION_INITRD, "PATH", 0, "An initrd. Without a command, its own init runs",
	  1 },
	{ "append", OPTION_APPEND, "TEXT", 0, "Add to the kernel's command line; repeatable", 1 },
	{ "copy", OPTION_COPY, "PATH", 0,
	  "Copy a file or tree, with its shared libraries, to the same path; repeatable", 1 },
	{ "no-driver", OPTION_NO_DRIVER, NULL, 0, "Do not load /pvflush.ko", 1 },
	{ "driver", OPTION_DRIVER, "PATH", 0, "The pvflush.ko for a kernel given by path", 1 },
	{ "modules", OPTION_MODULES, "DIR", 0,
	  "The lib/modules/RELEASE directory of a kernel given by path", 1 },

	{ NULL, 0, NULL, 0, "The machine:", 2 },
	{ "hugepages", OPTION_HUGEPAGES, "2M|1G", 0, "Back RAM with the host's huge pages", 2 },
	{ "reclaim", OPTION_RECLAIM, NULL, 0, "Take back huge pages that the guest frees", 2 },
	{ "pin", OPTION_PIN, "CPULIST", 0, "Bind vCPU threads to host CPUs, such as 0-3,8", 2 },
	{ "apic-ids", OPTION_APIC_IDS, "LIST", 0, "The vCPUs' APIC ids (0, 1, 2, ...)", 2 },

	{ NULL, 0, NULL, 0, "Devices:", 3 },
	{ "disk", OPTION_DISK, "PATH[,ro]", 0, "A raw image, as /dev/vda and so on; repeatable",
	  3 },
	{ "share", OPTION_SHARE, "DIR", 0, "Share a directory at the same path; repeatable", 3 },
	{ "tap", OPTION_TAP, "NAME", 0, "A network card on the host's tap device", 3 },

	{ NULL, 0, NULL, 0, "Running:", 5 },
	{ "connect", OPTION_CONNECT, "URI", 0,
	  "For --vmm libvirt: a local libvirtd, in place of the embedded driver", 5 },
	{ "stats", OPTION_STATS, "FILE", 0, "Save the VMM's statistics, as JSON", 5 },
	{ 0 }
};

const struct argp machine_options = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &machine_basic_options },
						 { .argp = &machine_lab_use_options },
						 { 0 } },
};

void machine_free(struct machine *machine)
{
	strings_free(&machine->append);
	strings_free(&machine->copies);
	strings_free(&machine->modules);
	strings_free(&machine->disks);
	strings_free(&machine->shares);
}
