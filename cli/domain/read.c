// SPDX-License-Identifier: GPL-2.0-only
#include "cli/domain/read.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/domain/disks.h"
#include "cli/domain/document.h"
#include "shared/lib/error.h"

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
static int read_size(struct document *document, xmlNode *element, const char *path, uint64_t *bytes,
		     struct error *error)
{
	const char *unit = document_take(document, element, "@unit") ?: "KiB";
	const char *text = document_take(document, element, path);
	uint64_t scale = unit_bytes(unit);
	uint64_t count;

	if (!scale)
		return document_refuse(error, document, element,
				       "<%s> takes a unit such as KiB, MiB, GiB or GB, not '%s'",
				       element->name, unit);
	if (!parse_number(text, &count) || !count || count > MAX_SIZE / scale)
		return document_refuse(
			error, document, element,
			"<%s> takes a whole number of %s, above 0 and up to 4 PiB, not '%s'",
			element->name, unit, text ?: "");
	*bytes = count * scale;
	return 0;
}

static int read_memory(struct document *document, struct machine *machine, struct error *error)
{
	xmlNode *whole = document_find(document, document->root, "memory");
	xmlNode *current = document_find(document, document->root, "currentMemory");
	uint64_t size, current_size;

	if (machine->vm.memory.size) {
		document_take_all(document, document->root, "memory | currentMemory");
		return 0;
	}
	if (!whole)
		return document_refuse(error, document, document->root,
				       "the domain has no <memory>; add it, or give --memory");
	if (read_size(document, whole, ".", &size, error) ||
	    (current && read_size(document, current, ".", &current_size, error)))
		return -1;

	/* As libvirt does for QEMU. */
	machine->vm.memory.size = size_round_up(size, MIB);
	if (current && size_round_up(current_size, MIB) < machine->vm.memory.size)
		document_notice(
			document, current,
			"ignoring <currentMemory>: with no balloon, the guest has all of %s",
			size_format(machine->vm.memory.size).text);
	return 0;
}

static int read_huge_pages(struct document *document, struct machine *machine, struct error *error)
{
	xmlNode *pages = document_find(document, document->root, "memoryBacking/hugepages");
	xmlNode *page = pages ? document_find(document, pages, "page") : NULL;
	uint64_t size = 2 * MIB;

	if (!pages)
		return 0;
	if (machine->vm.memory.huge_page_size) {
		document_take_all(document, pages, ".");
		return 0;
	}

	document_take(document, pages, ".");
	if (page && read_size(document, page, "@size", &size, error))
		return -1;
	if (size == 2 * MIB || size == GIB)
		machine->vm.memory.huge_page_size = size;
	else if (size != 4 * KIB)
		return document_refuse(error, document, page,
				       "a huge <page> is 2 MiB or 1 GiB, not %s",
				       size_format(size).text);
	return 0;
}

static int read_cpus(struct document *document, struct machine *machine, struct error *error)
{
	const char *most = document_take(document, document->root, "vcpu") ?: "1";
	const char *online = document_take(document, document->root, "vcpu/@current") ?: most;
	xmlNode *element = document_find(document, document->root, "vcpu");
	uint64_t limit, count;

	if (machine->vm.vcpu_count)
		return 0;
	if (!parse_number(most, &limit) || !limit || limit > CPULIST_MAX)
		return document_refuse(error, document, element,
				       "<vcpu> takes a whole number from 1 to %u, not '%s'",
				       CPULIST_MAX, most);
	if (!parse_number(online, &count) || !count || count > limit)
		return document_refuse(error, document, element,
				       "current= in <vcpu> takes a number from 1 to %s, not '%s'",
				       most, online);

	machine->vm.vcpu_count = (uint32_t)count;
	if (count < limit)
		document_notice(document, element,
				"ignoring the %" PRIu64 " vCPUs that are left for hot-plugging",
				limit - count);
	return 0;
}

/* Our VMM binds every vCPU to one host CPU, or none at all. */
static void read_pins(struct document *document, struct vm_config *vm)
{
	const char *shared = document_peek(document, document->root, "vcpu/@cpuset");

	for (uint32_t vcpu = 0; !vm->pin.count; vcpu++) {
		char *path = format_text("cputune/vcpupin[@vcpu = %u]/@cpuset", vcpu);
		const char *set = document_peek(document, document->root, path) ?: shared;
		uint64_t host;

		free(path);
		if (!parse_number(set, &host) || host > UINT32_MAX)
			return;
		vm->pin.ids[vcpu] = (uint32_t)host;
		if (vcpu + 1 == vm->vcpu_count)
			vm->pin.count = vm->vcpu_count;
	}
	document_take_all(document, document->root, "cputune/vcpupin | vcpu/@cpuset");
}

static int check_kind(struct document *document, struct error *error)
{
	xmlNode *root = document->root;
	const char *architecture = document_peek(document, root, "os/type/@arch") ?: "x86_64";
	const char *type = document_take(document, root, "os/type") ?: "hvm";

	if (!document_find(document, root, "self::domain"))
		return document_refuse(
			error, document, root,
			"this is a <%s>, not libvirt's <domain> (virsh dumpxml NAME)", root->name);
	if (strcmp(architecture, "x86_64") != 0 || strcmp(type, "hvm") != 0)
		return document_refuse(error, document, document_find(document, root, "os/type"),
				       "pvflush runs hvm domains for x86_64, not %s for %s", type,
				       architecture);
	return 0;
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

	if (!card || machine->vm.tap)
		return;
	machine->vm.tap = document_take(document, card, "target/@dev");
	document_take_all(document, card,
			  "@type | target/@managed | model[@type = 'virtio'] | address | alias");
}

static int read_machine(struct document *document, struct domain *domain, struct machine *machine,
			struct error *error)
{
	struct vm_config given = machine->vm;
	int failed = check_kind(document, error);

	failed = failed ?: read_memory(document, machine, error);
	failed = failed ?: read_huge_pages(document, machine, error);
	failed = failed ?: read_cpus(document, machine, error);
	machine->vm.disk_count = 0;
	failed = failed ?: domain_read_disks(document, &machine->vm, error);
	for (unsigned int i = 0; !failed && i < given.disk_count; i++)
		failed = vm_config_add_disk(&machine->vm, given.disks[i], error);
	if (failed)
		return failed;

	read_pins(document, &machine->vm);
	read_system(document, domain, machine);
	read_network(document, machine);
	for (size_t i = 0; i < ARRAY_SIZE(satisfied); i++)
		document_take_all(document, document->root, satisfied[i]);
	document_name_untaken(document);
	return 0;
}

int domain_read(struct domain *domain, struct machine *machine, struct error *error)
{
	struct document document;
	int failed = document_open(&document, domain->file, &domain->texts, error);

	failed = failed ?: read_machine(&document, domain, machine, error);
	document_close(&document);
	return failed;
}
