/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A launcher turns a machine into the command line of the process that runs it, which is a VMM or
 * an emulator. That process has the guest's channel on its stdin and stdout, or the guest's console
 * if there is no channel. It ends when the guest ends, and on SIGTERM.
 */
#ifndef CLI_VM_LAUNCH_LAUNCHER_H
#define CLI_VM_LAUNCH_LAUNCHER_H

#include "cli/vm/machine.h"

/* What job_run() has prepared for one boot. All paths are absolute. */
struct boot {
	const char *scratch; /* a directory for this boot's temporary files */
	const char *kernel;
	const char *modules; /* the directory that serves the guest's modprobe, or NULL */
	char *initrd; /* or NULL */
	char *command_line;
	char *console; /* the file to which the VMM writes the console */
	char *stats; /* the file to which the VMM writes its statistics, or NULL */
	enum channel_kind channel;
	uint64_t server_file_limit; /* how many files the virtiofsd of a share may hold open */
	bool is_lab; /* as in struct job */
	bool init_starts_cpus; /* the kernel starts only the first few CPUs, and init the rest */
};

struct launcher {
	const char *name; /* as --vmm takes it */
	bool needs_kvm;
	bool offers_hyperv;
	bool offers_gdb;
	/* The most vCPUs, or 0 if only the host's KVM limits them. */
	uint32_t most_vcpus;
	/*
	 * The PCI slots for disks, shares, a tap and the channel to a command, which take one each.
	 * With 0, launcher_check_slots() sets no limit.
	 */
	unsigned int device_slots;
	/* The guest's module for the virtio bus, or NULL if there is no virtio. */
	const char *virtio_transport;
	/* The guest's device for a virtio channel. */
	const char *virtio_channel;
	/* The guest's device for input, if a serial channel needs one UART for each direction. */
	const char *serial_input;
	/* What this VMM needs on the kernel's command line, or "". */
	const char *kernel_options;
	/* Adds the process's command line to @argv. */
	int (*command)(const struct machine *machine, const struct boot *boot, struct strings *argv,
		       struct error *error);
};

#endif
