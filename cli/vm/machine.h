/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest and its work as the user describes them, whatever launches it. */
#ifndef CLI_VM_MACHINE_H
#define CLI_VM_MACHINE_H

#include <inttypes.h>

#include "shared/lib/size.h"
#include "shared/lib/vm_config.h"

enum lab_use {
	LAB_AUTO,
	LAB_ALWAYS,
	LAB_NEVER
};

enum lab_npt {
	LAB_NPT_ON,
	LAB_NPT_OFF
};

enum lab_cpu {
	LAB_CPU_AMD,
	LAB_CPU_INTEL
};

struct lab_settings {
	enum lab_cpu cpu;
	uint32_t cpus;
	uint32_t threads; /* over one, each CPU has its own */
	enum lab_npt npt;
};

/* Strings outside the lists are borrowed. NULL and zero mean "not given". */
struct machine {
	struct vm_config vm;
	const struct launcher *launcher;
	const char *connect;
	bool hyperv;
	const char *gdb; /* a socket's path */
	bool gdb_wait;
	bool dry_run;

	const char *kernel;
	const char *initrd;
	const char *driver;
	const char *module_directory;
	bool no_driver;
	struct strings append;
	struct strings copies;
	struct strings outputs; /* of the Intel lab: files that come out as they are written */
	struct strings modules; /* each a name, then any parameters */

	const char *root;
	const char *user; /* as user.h describes */
	const char *workdir;
	struct strings variables; /* each NAME=VALUE */

	enum lab_use lab;
	struct lab_settings lab_settings;
};

struct job {
	/* Empty to boot the machine's own initrd, with the console on our stdin and stdout. */
	struct strings command;
	struct strings environment; /* above a guest's usual variables, and below the machine's */
	struct strings files; /* copied as with --copy */
	bool terminal; /* the command gets a pseudo-terminal that stands for ours */
	bool stays_root; /* the command becomes the machine's user by itself, where it wants to */
	bool check_only; /* refuse what cannot boot, and boot nothing */
	bool is_lab; /* the command is a VMM or the like, so our signals are meant for it */

	/* If set, this takes the command's stdout, and its stdin is empty. */
	void (*take_output)(void *context, const char *data, size_t size);
	void *context;
};

extern const char *const lab_cpu_names[];

extern const struct option_row machine_system_options[];
extern const struct option_row machine_command_options[];
extern const struct option_row machine_launch_options[];
extern const struct option_row machine_lab_options[];

/* clang-format off */
#define MACHINE_LAB_GROUP(machine) \
	{ "The lab, which emulates a host with hardware KVM:", machine_lab_options, machine, NULL }
#define MACHINE_COMMAND_GROUP(machine) \
	{ "The command's surroundings:", machine_command_options, machine, NULL }
#define MACHINE_GROUPS(machine) \
	{ "The guest's system:", machine_system_options, machine, NULL }, \
	{ "The virtual machine:", vm_options, &(machine)->vm, NULL }, \
	{ NULL, machine_launch_options, machine, NULL }, \
	MACHINE_LAB_GROUP(machine)
/* clang-format on */

void machine_free(struct machine *machine);

#endif
