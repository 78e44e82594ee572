/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest as the user describes it, whatever launches it. */
#ifndef CLI_MACHINE_H
#define CLI_MACHINE_H

#include <argp.h>
#include <inttypes.h>
#include <stdbool.h>

#include "shared/lib/strings.h"
#include "shared/lib/size.h"

/* KVM's own ceiling. The host's limit may be lower, and the VMM names it. */
#define MACHINE_MAX_CPUS 4096

enum lab_use {
	LAB_AUTO,
	LAB_ALWAYS,
	LAB_NEVER
};

struct lab_settings {
	uint32_t cpus;
	bool shadow_paging;
};

/* Strings outside the lists are borrowed. NULL and zero mean "not given". */
struct machine {
	const struct launcher *launcher;
	const char *kernel;
	const char *initrd;
	const char *driver;
	const char *module_directory;
	bool no_driver;
	struct strings append;
	struct strings copies;
	struct strings modules; /* each a name, then any parameters */

	uint32_t cpus;
	uint64_t memory;
	struct strings disks; /* PATH or PATH,ro */
	struct strings shares;
	const char *tap;
	const char *hugepages;
	const char *engine;
	const char *pin;
	const char *apic_ids;
	const char *connect;
	bool reclaim;
	bool guest_counters; /* the guest may read some of KVM's statistics */

	enum lab_use lab;
	struct lab_settings lab_settings;
	double timeout;
	const char *stats;
	const char *console;
	bool dry_run;
};

/*
 * Groups of options, as argp children whose input is a struct machine. They leave out --kernel,
 * --cpus, --vmm and --engine, which take lists under "bench".
 */
extern const struct argp machine_options;
/* Parts of those: what also describes a lab itself, and when and how the lab is used. */
extern const struct argp machine_basic_options;
extern const struct argp machine_lab_use_options;

/* Ended by NULL. */
extern const char *const machine_engines[];

void machine_free(struct machine *machine);

#endif
