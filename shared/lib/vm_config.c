// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/vm_config.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/size.h"
#include "shared/lib/user.h"

/* An interrupt's extended destination id has 15 bits. */
#define HIGHEST_APIC_ID	 32767U
#define HIGHEST_HOST_CPU 8191U

const char *const engine_names[] = { "auto", "lazy", "helper", NULL };
const char *const channel_names[] = { "console", "serial", "virtio", NULL };

static int parse_pin(const struct option_value *value, struct error *error)
{
	if (cpulist_parse(value->field, value->text, HIGHEST_HOST_CPU, error))
		return option_blame(value, error);
	return 0;
}

static int parse_apic_ids(const struct option_value *value, struct error *error)
{
	struct cpulist *list = value->field;

	if (cpulist_parse(list, value->text, HIGHEST_APIC_ID, error))
		return option_blame(value, error);
	for (uint32_t i = 0; i < list->count; i++)
		if (i ? list->ids[i] <= list->ids[i - 1] : list->ids[i] != 0)
			return error_usage(error, "--apic-ids: '%s' must start at 0 and rise",
					   value->text);
	return 0;
}

static int parse_huge_page_size(const struct option_value *value, struct error *error)
{
	uint64_t *size = value->field;

	if (!size_parse(value->text, size, error) && (*size == 2 * MIB || *size == GIB))
		return 0;
	return option_refuse(value, error, "2M or 1G");
}

int vm_config_add_disk(struct vm_config *config, struct path_option disk, struct error *error)
{
	if (config->disk_count == VM_MAX_DISKS)
		return error_usage(error, "--disk: at most %u can be given", VM_MAX_DISKS);
	config->disks[config->disk_count++] = disk;
	return 0;
}

/* When pvflush passes a share to a VMM, these may follow its ",ro" or ",rw", in this order. */
#define ROOT_MARK  ",lowerdir"
#define OWNER_MARK ",owner="

/* The spellings of ",ro" and ",rw" that mount, QEMU and Docker use. */
#define READ_ONLY "[,:]*([[:space:]])@(ro|read?(-)only?(=on))*([[:space:]])"
#define WRITABLE  "[,:]*([[:space:]])?(rw|read?(-)write|readonly=off)*([[:space:]])"

/*
 * A last ",ro" or ",rw" is always an option, so that any path can be written. Its other spellings
 * are options unless there is a file of the whole name.
 */
static int parse_path(const struct option_value *value, struct path_option *option,
		      struct error *error)
{
	char *path = value->text, *suffix = path + strlen(path);

	while (suffix > path && *suffix != ',' && *suffix != ':')
		suffix--;
	*option = (struct path_option){ .path = path };
	if (!strcmp(suffix, ",ro") || !strcmp(suffix, ",rw") || access(path, F_OK)) {
		option->read_only = text_matches(suffix, READ_ONLY);
		if (option->read_only || text_matches(suffix, WRITABLE))
			*suffix = '\0';
	}
	if (!*path)
		return option_refuse(value, error, "a path");

	/* "No such file" would mislead, if the path is right and what follows it is not. */
	for (size_t length = strlen(path); --length && access(path, F_OK);) {
		char *start = checked(strndup(path, length));
		bool found = (path[length] == ',' || path[length] == ':') && !access(start, F_OK);

		free(start);
		if (found)
			return error_usage(error, "--%s: only ,ro or ,rw may follow %.*s, not '%s'",
					   value->row->name, (int)length, path, path + length);
	}
	return 0;
}

void path_option_format(const struct path_option *option, const char *name, struct strings *argv)
{
	const char *writable = option->owner || strpbrk(option->path, ",:") ? ",rw" : "";
	char *owner = format_text(OWNER_MARK "%u", option->owner);

	strings_add(argv, name);
	strings_addf(argv, "%s%s%s%s", option->path, option->read_only ? ",ro" : writable,
		     option->is_root ? ROOT_MARK : "", option->owner ? owner : "");
	free(owner);
}

static int parse_disk(const struct option_value *value, struct error *error)
{
	struct path_option disk;

	if (parse_path(value, &disk, error))
		return -1;
	return vm_config_add_disk(value->field, disk, error);
}

static int parse_share(const struct option_value *value, struct error *error)
{
	struct vm_config *config = value->field;
	struct path_option *share = &config->shares[config->share_count];
	char *text = value->text, *last = strrchr(text, ',');
	unsigned int owner = 0;
	bool is_root;

	if (config->share_count == VM_MAX_SHARES)
		return error_usage(error, "--share: at most %u can be given", VM_MAX_SHARES);
	if (last && text_matches(text, "*,r[ow]?(" ROOT_MARK ")" OWNER_MARK "+([0-9])") &&
	    user_parse_id(last + strlen(OWNER_MARK), &owner))
		*last = '\0';
	is_root = text_matches(text, "*,ro" ROOT_MARK);
	if (is_root)
		text[strlen(text) - strlen(ROOT_MARK)] = '\0';

	if (parse_path(value, share, error))
		return -1;
	share->is_root = is_root;
	share->owner = owner;
	config->share_count++;
	return 0;
}

const struct option_row vm_options[] = {
	{ "cpus", "N", "vCPUs", OPTION_COUNT(struct vm_config, vcpu_count, 1, CPULIST_MAX) },
	{ "memory", "SIZE", "RAM, such as 4G or 1.5GiB; a bare number is MiB",
	  OPTION_SIZE(struct vm_config, memory.size) },
	{ "hugepages", "2M|1G", "Back RAM with the host's reserved huge pages",
	  OPTION(parse_huge_page_size, uint64_t, struct vm_config, memory.huge_page_size) },
	{ "reclaim", NULL, "Take back huge pages that the guest frees",
	  OPTION_FLAG(struct vm_config, reclaim) },
	{ "engine", "auto|lazy|helper", "How our VMM flushes TLBs (auto)",
	  OPTION_CHOICE(struct vm_config, engine, engine_names) },
	{ "pin", "CPULIST", "Host CPUs, such as 0-3,8, given to the vCPUs in turn",
	  OPTION(parse_pin, struct cpulist, struct vm_config, pin) },
	{ "apic-ids", "LIST", "The vCPUs' APIC ids, rising from 0, such as 0,1,300-301",
	  OPTION(parse_apic_ids, struct cpulist, struct vm_config, apic_ids) },
	{ "disk", "PATH[,ro]", "A raw image or block device, as /dev/vda and so on; repeatable",
	  .parse = parse_disk },
	{ "share", "DIR[,ro]",
	  "Share a directory, with the virtiofs tag share0 and so on; repeatable",
	  .parse = parse_share },
	{ "tap", "NAME", "A network card on the host's tap device",
	  OPTION_TEXT(struct vm_config, tap) },
	{ "timeout", "SECONDS", "End the VM after this long, with status 124",
	  OPTION_SECONDS(struct vm_config, timeout) },
	{ "console", "FILE", "Save the kernel's messages", OPTION_TEXT(struct vm_config, console) },
	{ "stats", "FILE", "Save the VMM's statistics as JSON; SIGUSR1 prints them",
	  OPTION_TEXT(struct vm_config, stats) },
	{ 0 }
};

const struct option_row vm_boot_options[] = {
	{ "kernel", "PATH", "A bzImage, or an ELF file with a PVH entry point",
	  OPTION_TEXT(struct vm_config, kernel) },
	{ "initrd", "PATH", "An initramfs", OPTION_TEXT(struct vm_config, initrd) },
	{ "append", "TEXT", "The kernel's whole command line (console=ttyS0)",
	  OPTION_TEXT(struct vm_config, append) },
	{ "low-memory", "SIZE", "The most RAM below 4 GiB (3G)",
	  OPTION_SIZE(struct vm_config, memory.low_size) },
	{ "high-memory", "SIZE", "The address of the rest (4G)",
	  OPTION_SIZE(struct vm_config, memory.high_address) },
	{ "channel", "serial|virtio",
	  "Join standard input and output to ttyS1 or /dev/vport0p1, and not to ttyS0",
	  OPTION_CHOICE(struct vm_config, channel, channel_names) },
	{ "guest-counters", NULL, "Let the guest read some of KVM's counters from ports",
	  OPTION_FLAG(struct vm_config, guest_counters) },
	{ "mtrrs-off", NULL, "Leave the MTRRs off, as after a reset; Linux then starts CPUs faster",
	  OPTION_FLAG(struct vm_config, mtrrs_off) },
	{ "verbose", NULL, "Name the engine, and say how the guest ended",
	  OPTION_FLAG(struct vm_config, verbose) },
	{ "validate", NULL, "Check the options and files, and do not open /dev/kvm",
	  OPTION_FLAG(struct vm_config, validate) },
	{ "probe", NULL, "Test the flush engines on this host, and print JSON",
	  OPTION_FLAG(struct vm_config, probe) },
	{ 0 }
};

int vm_config_check(const struct vm_config *config, struct error *error)
{
	uint32_t ids = config->apic_ids.count;

	if (config->reclaim && config->memory.huge_page_size)
		return error_usage(
			error,
			"--reclaim cannot be used with --hugepages, whose pages stay reserved");
	if (ids && ids != config->vcpu_count)
		return error_usage(error, "--apic-ids names %u vCPUs, and --cpus %u", ids,
				   config->vcpu_count);
	return 0;
}

static void add_text(struct strings *argv, const char *option, const char *text)
{
	if (text)
		strings_append(argv, option, text);
}

static void add_cpulist(struct strings *argv, const char *option, const struct cpulist *list)
{
	char *text = list->count ? cpulist_format(list) : NULL;

	add_text(argv, option, text);
	free(text);
}

void vm_config_format(const struct vm_config *config, struct strings *argv)
{
	const struct memory_config *memory = &config->memory;

	add_text(argv, "--kernel", config->kernel);
	add_text(argv, "--initrd", config->initrd);
	add_text(argv, "--append", config->append);
	strings_addf(argv, "--cpus=%u", config->vcpu_count);
	strings_addf(argv, "--memory=%" PRIu64 "K", size_round_up(memory->size, KIB) / KIB);
	if (memory->huge_page_size)
		add_text(argv, "--hugepages", memory->huge_page_size == GIB ? "1G" : "2M");
	if (config->engine != ENGINE_AUTO)
		add_text(argv, "--engine", engine_names[config->engine]);
	add_cpulist(argv, "--pin", &config->pin);
	add_cpulist(argv, "--apic-ids", &config->apic_ids);
	if (config->reclaim)
		strings_add(argv, "--reclaim");
	if (config->guest_counters)
		strings_add(argv, "--guest-counters");
	if (config->mtrrs_off)
		strings_add(argv, "--mtrrs-off");

	for (unsigned int i = 0; i < config->disk_count; i++)
		path_option_format(&config->disks[i], "--disk", argv);
	for (unsigned int i = 0; i < config->share_count; i++)
		path_option_format(&config->shares[i], "--share", argv);
	add_text(argv, "--tap", config->tap);

	if (config->channel != CHANNEL_CONSOLE)
		add_text(argv, "--channel", channel_names[config->channel]);
	add_text(argv, "--console", config->console);
	add_text(argv, "--stats", config->stats);
}
