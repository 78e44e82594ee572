/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest (struct machine) and the work that it is to do (struct job), whichever VMM runs it, and
 * the options through which users describe them. job_run() boots the pair.
 */
#ifndef CLI_VM_MACHINE_H
#define CLI_VM_MACHINE_H

#include <inttypes.h>
#include <stdio.h>

#include "cli/vm/host.h"
#include "shared/lib/size.h"
#include "shared/lib/vm_config.h"

/*
 * NULL and zero mean "not given". The lists belong to the machine, and all other strings are
 * borrowed. A copy of a machine shares the lists, so only the original is freed.
 */
struct machine {
	struct vm_config vm;
	struct vm_host host; /* where the VMM runs */
	const struct launcher *launcher; /* which VMM runs the guest */
	const char *connect; /* the URI of a libvirtd */
	bool hyperv;
	bool host_module; /* the host's pvflush_host.ko is to serve the guest */
	const char *gdb; /* the path of the socket on which gdb is served */
	bool gdb_wait;
	bool dry_run;

	const char *kernel; /* a name or a path, as kernel_find() takes them */
	const char *initrd;
	const char *driver;
	const char *module_directory;
	bool no_driver;
	bool loads_host_module; /* for a lab, which is itself a host */
	struct strings append; /* for the kernel's command line */
	struct strings copies; /* the host's files and trees that go into the initramfs */
	struct strings outputs; /* the host's files behind the guest's printer ports, in order */
	struct strings modules; /* each is a module's name, and then any parameters */

	const char *root;
	const char *user; /* in the form that shared/lib/user.h describes */
	const char *workdir;
	struct strings variables; /* each is NAME=VALUE */
};

struct job {
	/* If this is empty, the machine's own initrd boots, with the console on our stdin and stdout. */
	struct strings command;
	/* These override a guest's default variables, and the machine's variables override these. */
	struct strings environment;
	struct strings files; /* copied into the guest, as the machine's copies are */
	bool terminal; /* the command gets a pseudo-terminal, which is joined to our terminal */
	bool stays_root; /* the command starts as root, and changes to the machine's user by itself */
	bool check_only; /* job_run() makes all of its checks, and boots nothing */
	/*
	 * The guest is a lab: a host for the command, which is typically a VMM. Our signals and the
	 * debugger are then meant for the command. The guest gets no driver, no modprobe and no
	 * default variables.
	 */
	bool is_lab;

	/* If this is set, it receives the command's stdout, and the command's stdin is empty. */
	void (*take_output)(void *context, const char *data, size_t size);
	void *context;
};

/* The rows of these tables fill a struct machine. */
extern const struct option_row machine_system_options[];
extern const struct option_row machine_command_options[];
extern const struct option_row machine_launch_options[];

/* Entries for OPTION_GROUPS(). */
/* clang-format off */
#define MACHINE_COMMAND_GROUP(machine) \
	{ "The command's surroundings:", machine_command_options, machine, NULL }
#define MACHINE_GROUPS(machine) \
	{ "The guest's system:", machine_system_options, machine, NULL }, \
	{ "The virtual machine:", vm_options, &(machine)->vm, NULL }, \
	{ NULL, machine_launch_options, machine, NULL }
/* clang-format on */

/*
 * Prints the driver's switches that the machine's options imply, each after a space and @prefix.
 * Without --host-module the driver ignores that module, so a command means the same on every host.
 */
void machine_print_driver_switches(const struct machine *machine, const char *prefix, FILE *stream);

void machine_free(struct machine *machine);

#endif
