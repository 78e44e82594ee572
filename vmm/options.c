// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/options.h"

#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/error.h"
#include "vmm/flush/flush.h"
#include "vmm/layout.h"

/* The 15 bits of an interrupt's extended destination. */
#define HIGHEST_APIC_ID	 32767U
#define HIGHEST_HOST_CPU 8191U

static const char help[] =
	"usage: pvflush-vmm --kernel PATH [OPTION...]\n"
	"Runs one guest on KVM, and serves the pvflush hypercall. Usually started by \"pvflush run\".\n"
	"\n"
	"  --kernel PATH       a bzImage, or an ELF file with a PVH entry point\n"
	"  --initrd PATH       an initramfs\n"
	"  --append TEXT       the kernel's whole command line (default: console=ttyS0)\n"
	"  --cpus N            vCPUs (default: 1)\n"
	"  --apic-ids LIST     the vCPUs' APIC ids, rising from 0, such as 0,1,300-301\n"
	"  --pin LIST          host CPUs, given to the vCPUs in turn\n"
	"  --memory SIZE       RAM, such as 512M or 1.5G; a bare number is MiB (default: 512M)\n"
	"  --low-memory SIZE   the most RAM below 4 GiB (default: 3G)\n"
	"  --high-memory SIZE  the address of the rest (default: 4G)\n"
	"  --hugepages 2M|1G   back RAM with the host's reserved huge pages\n"
	"  --reclaim           take back the memory that the guest discards\n"
	"  --engine NAME       how to flush: auto, lazy or helper (default: auto)\n"
	"  --disk PATH[,ro]    a raw image or block device; repeatable\n"
	"  --share DIR         a directory, with the virtiofs tag share0, share1, ...; repeatable\n"
	"  --tap NAME          a network card on an existing tap device\n"
	"  --channel KIND      join standard input and output to ttyS1 (serial) or to\n"
	"                      /dev/vport0p1 (virtio), and not to ttyS0\n"
	"  --console FILE      write ttyS0's output to FILE\n"
	"  --stats FILE        write statistics as JSON at the end; SIGUSR1 prints them\n"
	"  --guest-counters    let the guest read some of KVM's counters from ports\n"
	"  --timeout SECONDS   end the guest after this time\n"
	"  --verbose           name the engine, and say how the guest ended\n"
	"  --validate          check the options and files, and do not open /dev/kvm\n"
	"  --probe             test the flush engines on this host, and print JSON\n"
	"  --help, --version\n"
	"\n"
	"Exit status: 0 after power-off, reboot or halt; 2 for usage; 124 on a time-out;\n"
	"125 if the guest could not start, or crashed.\n";

static const struct option long_options[] = {
	{ "kernel", required_argument, NULL, 'k' },
	{ "initrd", required_argument, NULL, 'i' },
	{ "append", required_argument, NULL, 'a' },
	{ "cpus", required_argument, NULL, 'c' },
	{ "apic-ids", required_argument, NULL, 'A' },
	{ "pin", required_argument, NULL, 'p' },
	{ "memory", required_argument, NULL, 'm' },
	{ "low-memory", required_argument, NULL, 'L' },
	{ "high-memory", required_argument, NULL, 'H' },
	{ "hugepages", required_argument, NULL, 'G' },
	{ "reclaim", no_argument, NULL, 'R' },
	{ "engine", required_argument, NULL, 'e' },
	{ "disk", required_argument, NULL, 'd' },
	{ "share", required_argument, NULL, 's' },
	{ "tap", required_argument, NULL, 'n' },
	{ "channel", required_argument, NULL, 'C' },
	{ "console", required_argument, NULL, 'o' },
	{ "stats", required_argument, NULL, 'S' },
	{ "timeout", required_argument, NULL, 't' },
	{ "guest-counters", no_argument, NULL, 'g' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "validate", no_argument, NULL, 'D' },
	{ "probe", no_argument, NULL, 'P' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

void options_print_help(FILE *out)
{
	fputs(help, out);
}

static int parse_count(const char *text, uint32_t *count, struct error *error)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1 || number > CPULIST_MAX)
		return error_set(error, "'%s' is not a number from 1 to %u", text, CPULIST_MAX);
	*count = (uint32_t)number;
	return 0;
}

static int parse_seconds(const char *text, double *seconds, struct error *error)
{
	char *end;

	*seconds = strtod(text, &end);
	if (end == text || *end || !(*seconds >= 0))
		return error_set(error, "'%s' is not a number of seconds", text);
	return 0;
}

static int parse_apic_ids(struct cpulist *ids, const char *text, struct error *error)
{
	if (cpulist_parse(ids, text, HIGHEST_APIC_ID, error))
		return -1;
	for (uint32_t i = 0; i < ids->count; i++) {
		if (i ? ids->ids[i] <= ids->ids[i - 1] : ids->ids[i] != 0)
			return error_set(error, "'%s' must start at 0 and rise", text);
	}
	return 0;
}

static int parse_huge_page_size(const char *text, uint64_t *size, struct error *error)
{
	if (size_parse(text, size, error) || (*size != 2 * MIB && *size != GIB))
		return error_set(error, "'%s' is neither 2M nor 1G", text);
	return 0;
}

static int parse_channel(const char *text, enum channel_kind *channel, struct error *error)
{
	if (!strcmp(text, "serial"))
		*channel = CHANNEL_SERIAL;
	else if (!strcmp(text, "virtio"))
		*channel = CHANNEL_VIRTIO;
	else
		return error_set(error, "'%s' is neither serial nor virtio", text);
	return 0;
}

/* Only a last ",ro" or ",rw" is an option; other commas belong to the path. */
static int add_disk(struct options *options, char *text, struct error *error)
{
	char *comma = strrchr(text, ',');
	bool read_only = comma && !strcmp(comma, ",ro");

	if (options->disk_count == OPTIONS_MAX_DISKS)
		return error_set(error, "at most %u can be given", OPTIONS_MAX_DISKS);
	if (read_only || (comma && !strcmp(comma, ",rw")))
		*comma = '\0';
	options->disks[options->disk_count++] = (struct disk_option){ text, read_only };
	return 0;
}

static int add_share(struct options *options, const char *path, struct error *error)
{
	if (options->share_count == OPTIONS_MAX_SHARES)
		return error_set(error, "at most %u can be given", OPTIONS_MAX_SHARES);
	options->shares[options->share_count++] = path;
	return 0;
}

/* The options that cannot be wrong by themselves. */
static void set_plain_option(struct options *options, int key, const char *value)
{
	switch (key) {
	case 'k':
		options->kernel = value;
		break;
	case 'i':
		options->initrd = value;
		break;
	case 'a':
		options->append = value;
		break;
	case 'n':
		options->tap = value;
		break;
	case 'o':
		options->console = value;
		break;
	case 'S':
		options->stats = value;
		break;
	case 'g':
		options->guest_counters = true;
		break;
	case 'R':
		options->reclaim = true;
		break;
	case 'v':
		options->verbose = true;
		break;
	case 'D':
		options->action = ACTION_VALIDATE;
		break;
	case 'P':
		options->action = ACTION_PROBE;
		break;
	case 'h':
		options->action = ACTION_HELP;
		break;
	case 'V':
		options->action = ACTION_VERSION;
		break;
	}
}

static int set_option(struct options *options, int key, char *value, struct error *error)
{
	switch (key) {
	case 'c':
		return parse_count(value, &options->vcpu_count, error);
	case 'A':
		return parse_apic_ids(&options->apic_ids, value, error);
	case 'p':
		return cpulist_parse(&options->pin, value, HIGHEST_HOST_CPU, error);
	case 'm':
		return size_parse(value, &options->memory.size, error);
	case 'L':
		return size_parse(value, &options->memory.low_size, error);
	case 'H':
		return size_parse(value, &options->memory.high_address, error);
	case 'G':
		return parse_huge_page_size(value, &options->memory.huge_page_size, error);
	case 'd':
		return add_disk(options, value, error);
	case 's':
		return add_share(options, value, error);
	case 'C':
		return parse_channel(value, &options->channel, error);
	case 't':
		return parse_seconds(value, &options->timeout, error);
	case 'e':
		options->engine = value;
		if (!flush_engine_name_valid(value))
			return error_set(error, "'%s' is not auto, lazy or helper", value);
		return 0;
	default:
		set_plain_option(options, key, value);
		return 0;
	}
}

static int check_together(struct options *options, struct error *error)
{
	uint32_t ids = options->apic_ids.count;

	if (!options->kernel &&
	    (options->action == ACTION_RUN || options->action == ACTION_VALIDATE))
		return error_set(error, "--kernel is missing");
	if (options->reclaim && options->memory.huge_page_size)
		return error_set(
			error,
			"--reclaim cannot be used with --hugepages, whose pages stay reserved");
	if (!options->vcpu_count)
		options->vcpu_count = ids ? ids : 1;
	if (ids && ids != options->vcpu_count)
		return error_set(error, "--apic-ids names %u vCPUs, and --cpus %u", ids,
				 options->vcpu_count);
	return 0;
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	int key, index = 0;

	options->append = "console=ttyS0";
	options->engine = "auto";
	options->memory.size = 512 * MIB;
	options->memory.low_size = LAYOUT_HOLE_START;
	options->memory.high_address = LAYOUT_HOLE_END;

	while ((key = getopt_long(argc, argv, ":h", long_options, &index)) != -1) {
		if (key == '?' && optopt && !strchr(argv[optind - 1], '='))
			return error_set(error, "unknown option '-%c'", optopt);
		if (key == '?')
			return error_set(error, "unknown option '%s'", argv[optind - 1]);
		if (key == ':')
			return error_set(error, "%s needs a value", argv[optind - 1]);
		if (set_option(options, key, optarg, error))
			return error_prefix(error, "--%s", long_options[index].name);
	}
	if (optind < argc)
		return error_set(error, "unexpected argument '%s'", argv[optind]);
	return check_together(options, error);
}
