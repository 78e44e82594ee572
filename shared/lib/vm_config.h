/* SPDX-License-Identifier: GPL-2.0-only */
/* A virtual machine, as the options of both pvflush and pvflush-vmm describe it. */
#ifndef SHARED_LIB_VM_CONFIG_H
#define SHARED_LIB_VM_CONFIG_H

#include "shared/lib/cpulist.h"
#include "shared/lib/options.h"

#define VM_MAX_DISKS  16U
#define VM_MAX_SHARES 30U

enum engine_choice {
	ENGINE_AUTO,
	ENGINE_LAZY,
	ENGINE_HELPER
};

extern const char *const engine_names[];

/* The device that the VMM's standard input and output are joined to. */
enum channel_kind {
	CHANNEL_CONSOLE,
	CHANNEL_SERIAL,
	CHANNEL_VIRTIO
};

extern const char *const channel_names[];

struct memory_config {
	uint64_t size;
	uint64_t high_address; /* where the RAM that does not fit below 4 GiB goes */
	uint64_t low_size; /* the most RAM to put below 4 GiB */
	uint64_t huge_page_size; /* of the host's pages that back the RAM; 0 for small pages */
};

/* A disk or a share: "PATH[,ro]". */
struct path_option {
	const char *path;
	bool read_only;
	/* These two are for shares only. */
	bool is_root; /* the share is read-only, and lies under the overlay of the guest's root */
	unsigned int owner; /* the guest's user id for the files of an ordinary user of the host */
};

/* Strings are borrowed. NULL and zero mean "not given". */
struct vm_config {
	uint32_t vcpu_count;
	struct memory_config memory;
	bool reclaim;
	enum engine_choice engine;
	struct cpulist pin;
	struct cpulist apic_ids;
	struct path_option disks[VM_MAX_DISKS];
	unsigned int disk_count;
	struct path_option shares[VM_MAX_SHARES];
	unsigned int share_count;
	const char *tap;
	double timeout;
	const char *console;
	const char *stats;

	/* From vm_boot_options. pvflush works these out for each boot. */
	const char *kernel;
	const char *initrd;
	const char *append;
	enum channel_kind channel;
	bool guest_counters;
	bool mtrrs_off;
	bool verbose;
	bool validate;
	bool probe;
};

/* Both programs take vm_options. Only pvflush-vmm takes vm_boot_options. */
extern const struct option_row vm_options[];
extern const struct option_row vm_boot_options[];

/* Refuses options that contradict each other. */
int vm_config_check(const struct vm_config *config, struct error *error);
int vm_config_add_disk(struct vm_config *config, struct path_option disk, struct error *error);

/* Adds the option @name, with a value that is read back as @option whatever the path holds. */
void path_option_format(const struct path_option *option, const char *name, struct strings *argv);
/* Adds the arguments from which pvflush-vmm reads @config back, less the time limit. */
void vm_config_format(const struct vm_config *config, struct strings *argv);

static inline uint32_t vm_config_apic_id(const struct vm_config *config, uint32_t vcpu)
{
	return config->apic_ids.count ? config->apic_ids.ids[vcpu] : vcpu;
}

#endif
