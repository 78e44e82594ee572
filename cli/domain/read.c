// SPDX-License-Identifier: GPL-2.0-only
#include "cli/domain/read.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/domain/disks.h"
#include "cli/domain/document.h"
#include "shared/lib/message.h"

#define MAX_SIZE (UINT64_C(1) << 52)

/* Labels, libvirt's own bookkeeping, and settings that ask for what our VMM does anyway. */
static const char *const satisfied[] = {
	"@id | @type[. = 'kvm' or . = 'qemu'] | name | uuid | title | description | metadata",
	"resource/partition[. = '/machine'] | seclabel[@type = 'none']",
	"vcpu/@placement[. = 'static'] | os/type/@arch | os/type/@machine",
	"features[not(*)] | features/acpi | features/apic | features/pae | features/*[@state = 'off']",
	"cpu/@mode[. = 'host-passthrough'] | cpu[@mode = 'host-passthrough']/@check",
	"cpu[@mode = 'host-passthrough']/@migratable",
	"clock/@offset[. = 'utc'] | clock/timer[@present = 'no' and @name != 'kvmclock']",
	"on_poweroff[. = 'destroy'] | on_reboot[. = 'destroy'] | on_crash[. = 'destroy']",
	"pm/*[@enabled = 'no'] | memoryBacking[not(*)]",
	"devices[not(*)] | devices/emulator | devices/controller",
	"devices/*[@model = 'none' or @type = 'none' or model/@type = 'none']",
	"devices/serial[1][@type = 'pty' or @type = 'stdio']",
	"devices/console[1][@type = 'pty' or @type = 'stdio'][not(target/@type != 'serial')]",
};

static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return !errno && !*end;
}

/* In libvirt, unlike on our command line, KB is 1000 bytes. Zero if @unit is none. */
static uint64_t unit_bytes(const char *unit)
{
	static const char prefixes[] = "kmgtpe";
	const char *prefix = strchr(prefixes, tolower((unsigned char)*unit));
	uint64_t bytes = 1;
	uint64_t base;

	if (!strcasecmp(unit, "b") || !strcasecmp(unit, "byte") || !strcasecmp(unit, "bytes"))
		return 1;
	if (!prefix)
		return 0;

	base = !unit[1] || !strcasecmp(unit + 1, "iB") ? 1024 :
	       !strcasecmp(unit + 1, "B")	       ? 1000 :
							 0;
	for (const char *step = prefixes; step <= prefix; step++)
		bytes *= base;
	return bytes;
}

/* The size is at @path from @element, which has the unit. */
static int read_size(struct document *document, xmlNode *element, const char *path, uint64_t *bytes)
{
	const char *unit = document_take(document, element, "@unit") ?: "KiB";
	const char *text = document_take(document, element, path);
	uint64_t scale = unit_bytes(unit);
	uint64_t count;

	if (!scale)
		return document_refuse(document, element,
				       "<%s> takes a unit such as KiB, MiB, GiB or GB, not '%s'",
				       element->name, unit);
	if (!parse_number(text, &count) || !count || count > MAX_SIZE / scale)
		return document_refuse(
			document, element,
			"<%s> takes a whole number of %s, above 0 and up to 4 PiB, not '%s'",
			element->name, unit, text ?: "");
	*bytes = count * scale;
	return STATUS_OK;
}

static int read_memory(struct document *document, struct machine *machine)
{
	xmlNode *whole = document_find(document, document->root, "memory");
	xmlNode *current = document_find(document, document->root, "currentMemory");
	uint64_t size, current_size;

	if (machine->memory) {
		document_take_all(document, document->root, "memory | currentMemory");
		return STATUS_OK;
	}
	if (!whole)
		return document_refuse(document, document->root,
				       "the domain has no <memory>; add it, or give --memory");
	if (read_size(document, whole, ".", &size) ||
	    (current && read_size(document, current, ".", &current_size)))
		return STATUS_USAGE;

	/* As libvirt does for QEMU. */
	machine->memory = size_round_up(size, MIB);
	if (current && size_round_up(current_size, MIB) < machine->memory)
		document_notice(
			document, current,
			"ignoring <currentMemory>: with no balloon, the guest has all of %s",
			size_format(machine->memory).text);
	return STATUS_OK;
}

static int read_huge_pages(struct document *document, struct machine *machine)
{
	xmlNode *pages = document_find(document, document->root, "memoryBacking/hugepages");
	xmlNode *page = pages ? document_find(document, pages, "page") : NULL;
	uint64_t size = 2 * MIB;

	if (!pages)
		return STATUS_OK;
	if (machine->hugepages) {
		document_take_all(document, pages, ".");
		return STATUS_OK;
	}

	document_take(document, pages, ".");
	if (page && read_size(document, page, "@size", &size))
		return STATUS_USAGE;
	if (size == 2 * MIB || size == GIB)
		machine->hugepages = size == GIB ? "1G" : "2M";
	else if (size != 4 * KIB)
		return document_refuse(document, page, "a huge <page> is 2 MiB or 1 GiB, not %s",
				       size_format(size).text);
	return STATUS_OK;
}

static int read_cpus(struct document *document, struct machine *machine)
{
	const char *most = document_take(document, document->root, "vcpu") ?: "1";
	const char *online = document_take(document, document->root, "vcpu/@current") ?: most;
	xmlNode *element = document_find(document, document->root, "vcpu");
	uint64_t limit, count;

	if (machine->cpus)
		return STATUS_OK;
	if (!parse_number(most, &limit) || !limit || limit > MACHINE_MAX_CPUS)
		return document_refuse(document, element,
				       "<vcpu> takes a whole number from 1 to %d, not '%s'",
				       MACHINE_MAX_CPUS, most);
	if (!parse_number(online, &count) || !count || count > limit)
		return document_refuse(document, element,
				       "current= in <vcpu> takes a number from 1 to %s, not '%s'",
				       most, online);

	machine->cpus = (uint32_t)count;
	if (count < limit)
		document_notice(document, element,
				"ignoring the %" PRIu64 " vCPUs that are left for hot-plugging",
				limit - count);
	return STATUS_OK;
}

/* Our VMM binds every vCPU to one host CPU, or none at all. */
static void read_pins(struct document *document, struct machine *machine)
{
	const char *shared = document_peek(document, document->root, "vcpu/@cpuset");
	char *list = NULL;
	size_t size = 0;
	FILE *stream = checked(open_memstream(&list, &size));
	uint32_t vcpu;

	for (vcpu = 0; !machine->pin && vcpu < machine->cpus; vcpu++) {
		char *path = format_text("cputune/vcpupin[@vcpu = %u]/@cpuset", vcpu);
		const char *set = document_peek(document, document->root, path) ?: shared;
		uint64_t host;

		free(path);
		if (!parse_number(set, &host))
			break;
		fprintf(stream, "%s%" PRIu64, vcpu ? "," : "", host);
	}
	fclose(stream);

	if (vcpu == machine->cpus) {
		strings_add(document->texts, list);
		machine->pin = document->texts->items[document->texts->count - 1];
	}
	if (machine->pin)
		document_take_all(document, document->root, "cputune/vcpupin | vcpu/@cpuset");
	free(list);
}

static int check_kind(struct document *document)
{
	xmlNode *root = document->root;
	const char *architecture = document_peek(document, root, "os/type/@arch") ?: "x86_64";
	const char *type = document_take(document, root, "os/type") ?: "hvm";

	if (!document_find(document, root, "self::domain"))
		return document_refuse(
			document, root,
			"this is a <%s>, not libvirt's <domain> (virsh dumpxml NAME)", root->name);
	if (strcmp(architecture, "x86_64") != 0 || strcmp(type, "hvm") != 0)
		return document_refuse(document, document_find(document, root, "os/type"),
				       "pvflush runs hvm domains for x86_64, not %s for %s", type,
				       architecture);
	return STATUS_OK;
}

/* Puts @first, which it takes over, at the start of @list. */
static void prepend(struct strings *list, struct strings *first)
{
	strings_extend(first, list);
	strings_free(list);
	*list = *first;
}

static void read_system(struct document *document, struct domain *domain, struct machine *machine)
{
	const char *kernel = document_take(document, document->root, "os/kernel");
	const char *options = document_take(document, document->root, "os/cmdline");
	struct strings append = { 0 };

	/* An initrd holds the modules of its own kernel, so it goes when that is replaced. */
	if (!machine->kernel) {
		const char *initrd = document_take(document, document->root, "os/initrd");

		machine->kernel = kernel;
		machine->initrd = machine->initrd ?: initrd;
		domain->gave_kernel = kernel;
	}
	if (!machine->kernel)
		document_notice(
			document, document_find(document, document->root, "os") ?: document->root,
			"no <kernel>, and pvflush has no firmware to boot a disk; using its default kernel");

	strings_append(&append, options);
	prepend(&machine->append, &append);
}

/* Other kinds of interface need libvirt to make the tap device. */
static void read_network(struct document *document, struct machine *machine)
{
	xmlNode *card =
		document_find(document, document->root,
			      "devices/interface[@type = 'ethernet'][target/@managed = 'no']");

	if (!card || machine->tap)
		return;
	machine->tap = document_take(document, card, "target/@dev");
	document_take_all(document, card,
			  "@type | target/@managed | model[@type = 'virtio'] | address | alias");
}

static int read_machine(struct document *document, struct domain *domain, struct machine *machine)
{
	struct strings disks = { 0 };
	int status = check_kind(document);

	status = status ?: read_memory(document, machine);
	status = status ?: read_huge_pages(document, machine);
	status = status ?: read_cpus(document, machine);
	status = status ?: domain_read_disks(document, &disks);
	prepend(&machine->disks, &disks);
	if (status)
		return status;

	read_pins(document, machine);
	read_system(document, domain, machine);
	read_network(document, machine);
	for (size_t i = 0; i < ARRAY_SIZE(satisfied); i++)
		document_take_all(document, document->root, satisfied[i]);
	document_name_untaken(document);
	return STATUS_OK;
}

int domain_read(struct domain *domain, struct machine *machine)
{
	struct document document;
	int status = document_open(&document, domain->file, &domain->texts);

	status = status ?: read_machine(&document, domain, machine);
	document_close(&document);
	return status;
}
