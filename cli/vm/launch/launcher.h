/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A launcher turns a machine into the command line of a process that runs it. That process has the
 * channel on its stdin and stdout, or the console if there is no channel. It ends when the guest
 * does, and on SIGTERM.
 */
#ifndef CLI_VM_LAUNCH_LAUNCHER_H
#define CLI_VM_LAUNCH_LAUNCHER_H

#include "cli/vm/machine.h"

/* What has been prepared for one boot. Paths are absolute. */
struct boot {
	const char *scratch;
	const char *kernel;
	const char *modules; /* the directory that serves the guest's modprobe, or NULL */
	char *initrd;
	char *command_line;
	char *console;
	char *stats; /* or NULL */
	enum channel_kind channel;
	uint64_t server_file_limit; /* how many files the server of a share may hold open */
	bool is_lab;
	bool init_starts_cpus; /* the kernel starts only the first few */
};

struct launcher {
	const char *name;
	bool needs_kvm;
	bool offers_hyperv;
	bool offers_gdb;
	const char *virtio_transport; /* the guest's module, or NULL if there is no virtio */
	const char *virtio_channel; /* the guest's device */
	const char
		*serial_input; /* the guest's device, if a serial channel takes one UART each way */
	const char *kernel_options;
	int (*command)(const struct machine *machine, const struct boot *boot, struct strings *argv,
		       struct error *error);
};

/* Linux would search 255 more PCI buses for a second host bridge, at an exit for each slot. */
#define Q35_KERNEL_OPTIONS "pci=lastbus=0"

/* The value of a "-global", for any model of CPU. */
#define QEMU_NO_SCHED_YIELD "x86_64-cpu.kvm-pv-sched-yield=off"

extern const struct launcher launcher_builtin;
extern const struct launcher launcher_qemu;
extern const struct launcher launcher_libvirt;
extern const struct launcher launcher_emulator;
extern const struct launcher launcher_bochs;

/* How many of a machine's outputs Bochs can bring out. */
#define BOCHS_OUTPUTS 2

/* Refuses what cannot be had in Bochs, for a machine that runs on it or in its lab. */
int bochs_check(const struct machine *machine, struct error *error);

/* In the order of launcher_names, which ends with NULL. */
extern const struct launcher *const launchers[];
extern const char *const launcher_names[];

option_parser option_launcher;
#define OPTION_LAUNCHER(type, member) OPTION(option_launcher, const struct launcher *, type, member)

/* "emulator" stands for QEMU or for Bochs, by the lab's CPU. */
const struct launcher *launcher_choose(const struct machine *machine);

/* Adds the command that runs the emulator @name of tools/lab/emulator, which may have to fetch it. */
int launcher_add_emulator(const char *name, struct strings *argv, struct error *error);

/* Refuses the options that the machine's launcher, or this host, cannot honour. */
int launcher_check(const struct machine *machine, struct error *error);

/*
 * Has our VMM check the files and sizes of any launcher's boot. It needs no KVM, so bad input is
 * refused at once, and in the same words everywhere.
 */
int launcher_validate(const struct machine *machine, const struct boot *boot, struct error *error);

#endif
