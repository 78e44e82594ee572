/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A launcher turns a machine into the command line of a process that runs it. That process has the
 * channel on its stdin and stdout, or the console if there is no channel. It ends when the guest
 * does, and on SIGTERM.
 */
#ifndef CLI_LAUNCH_LAUNCHER_H
#define CLI_LAUNCH_LAUNCHER_H

#include "cli/machine.h"

enum channel_kind {
	CHANNEL_NONE,
	CHANNEL_SERIAL,
	CHANNEL_VIRTIO
};

/* What has been prepared for one boot. Paths are absolute. */
struct boot {
	const char *scratch;
	const char *kernel;
	char *initrd;
	char *command_line;
	char *console;
	char *stats; /* or NULL */
	enum channel_kind channel;
	bool is_lab;
	bool init_starts_cpus; /* the kernel starts only the first few */
};

struct launcher {
	const char *name;
	bool needs_kvm;
	const char *virtio_transport; /* the guest's module */
	const char *virtio_channel; /* the guest's device */
	const char *kernel_options;
	/* Returns an exit status; it refuses what it cannot honour. */
	int (*command)(const struct machine *machine, const struct boot *boot,
		       struct strings *argv);
};

/* Linux would search 255 more PCI buses for a second host bridge, at an exit for each slot. */
#define Q35_KERNEL_OPTIONS "pci=lastbus=0"

extern const struct launcher launcher_builtin;
extern const struct launcher launcher_qemu;
extern const struct launcher launcher_libvirt;
extern const struct launcher launcher_emulator;

/* For --vmm. Returns an exit status. */
int launcher_find(const char *name, const struct launcher **launcher);

/* For other VMMs: refuses the options that only ours has. */
int launcher_refuse_builtin_options(const struct machine *machine);

/*
 * Has our VMM check the files and sizes of any launcher's boot. It needs no KVM, so bad input is
 * refused at once, and in the same words everywhere.
 */
int launcher_validate(const struct machine *machine, const struct boot *boot);

/* Splits "PATH[,ro]". The path is the caller's to free. */
char *launcher_disk_path(const char *disk, bool *read_only);

#endif
