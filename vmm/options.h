/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line of pvflush-vmm. */
#ifndef PVFLUSH_VMM_OPTIONS_H
#define PVFLUSH_VMM_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>

#include "shared/lib/cpulist.h"
#include "vmm/memory.h"

#define OPTIONS_MAX_DISKS  16U
#define OPTIONS_MAX_SHARES 30U

enum action {
	ACTION_RUN,
	ACTION_VALIDATE,
	ACTION_PROBE,
	ACTION_HELP,
	ACTION_VERSION
};

/* The device that standard input and output are joined to. */
enum channel_kind {
	CHANNEL_CONSOLE,
	CHANNEL_SERIAL,
	CHANNEL_VIRTIO
};

struct disk_option {
	const char *path;
	bool read_only;
};

/* The strings point into argv. What was not given is NULL or zero, unless it has a default. */
struct options {
	enum action action;
	const char *kernel;
	const char *initrd;
	const char *append;
	const char *engine;
	const char *stats;
	const char *console;
	const char *tap;
	enum channel_kind channel;
	struct memory_config memory;
	double timeout;
	bool reclaim;
	bool verbose;
	bool guest_counters;
	struct disk_option disks[OPTIONS_MAX_DISKS];
	unsigned int disk_count;
	const char *shares[OPTIONS_MAX_SHARES];
	unsigned int share_count;
	uint32_t vcpu_count;
	struct cpulist apic_ids;
	struct cpulist pin;
};

/* @options starts out zeroed. Every failure is an error of usage. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_print_help(FILE *out);

static inline uint32_t options_apic_id(const struct options *options, uint32_t vcpu)
{
	return options->apic_ids.count ? options->apic_ids.ids[vcpu] : vcpu;
}

#endif
