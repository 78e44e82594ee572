/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host on which a guest's VMM runs. Each command decides once what that is, and stores a
 * struct vm_host in its machine. The code under cli/vm/ reads that description, and never asks how
 * it came about. The functions below tell the facts of the machine on which pvflush itself runs.
 */
#ifndef CLI_VM_HOST_H
#define CLI_VM_HOST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct boot;
struct error;
struct machine;
struct strings;

/* What a host can do and needs. A zeroed one is this machine, with no limits of its own. */
struct vm_host {
	/* The guest's CPUs are emulated, so its times say little about hardware. */
	bool is_emulated;
	/* The VMM runs in another machine, which wrap() starts, and inherits none of our limits. */
	bool is_separate;
	/* The most vCPUs on which Linux gets through its boot, or 0 for any number. */
	uint32_t most_boot_cpus;
	/* Why the host's KVM uses neither EPT nor NPT, or NULL if it uses one. */
	const char *nested_paging_obstacle;
	/* Refuses if pvflush_host.ko will not serve the host's guests. NULL if wrap() loads it. */
	int (*require_module)(struct error *error);
	/* What a user of gdb must be told, or NULL. */
	const char *debugger_warning;

	/* Refuses a machine that the host cannot run. It must be quick. May be NULL. */
	int (*check)(const struct machine *machine, struct error *error);
	/* Changes @argv, which starts the VMM here, into a command that does so on the host. May be NULL. */
	int (*wrap)(const struct machine *machine, const struct boot *boot, struct strings *argv,
		    struct error *error);
	/* Private to whoever filled this struct. It must outlive every copy of the machine. */
	const void *context;
};

/* Why this user cannot run Linux guests on this machine's hardware KVM, or NULL if nothing stops it. */
const char *host_kvm_obstacle(void);

/* Whether this machine's KVM uses EPT or NPT. */
bool host_has_nested_paging(void);

/* Fails, and says what to do, unless pvflush_host.ko is loaded on this machine and serves. */
int host_require_module(struct error *error);

/* Whether this machine's own CPU is emulated, as it is in the lab and in the lab's guests. */
bool host_is_emulated(void);

/* The bytes of this machine's memory that can be used without swapping. */
uint64_t host_memory_available(void);

/* Returns a new object that describes this machine: the "host" member of a results file. */
json_t *host_describe(void);

#endif
