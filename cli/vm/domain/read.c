// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/domain/read.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/vm/domain/document.h"
#include "cli/vm/launch/qemu.h"

#define MAX_SIZE (UINT64_C(1) << 52)

/* These need no action: labels, libvirt's bookkeeping, and settings that our VMM meets anyway. */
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

/* In libvirt, unlike on our command line, KB is 1000 bytes. Returns 0 for an unknown unit. */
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

	if (!unit[1] || !strcasecmp(unit + 1, "iB"))
		base = 1024;
	else if (!strcasecmp(unit + 1, "B"))
		base = 1000;
	else
		return 0;
	for (const char *step = prefixes; step <= prefix; step++)
		bytes *= base;
	return bytes;
}

/* Reads the number at @path from @element, in the unit that @element has as an attribute. */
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

static int read_memory(struct document *document, struct vm_config *vm, struct error *error)
{
	xmlNode *whole = document_find(document, document->root, "memory");
	xmlNode *current = document_find(document, document->root, "currentMemory");
	uint64_t size = 0, current_size = 0;

	if (vm->memory.size) {
		document_take_all(document, document->root, "memory | currentMemory");
		return 0;
	}
	if (!whole)
		return document_refuse(error, document, document->root,
				       "the domain has no <memory>; add it, or give --memory");
	if (read_size(document, whole, ".", &size, error) ||
	    (current && read_size(document, current, ".", &current_size, error)))
		return -1;

	/* libvirt too rounds up to whole MiB for QEMU. */
	vm->memory.size = size_round_up(size, MIB);
	if (current && size_round_up(current_size, MIB) < vm->memory.size)
		document_notice(
			document, current,
			"ignoring <currentMemory>: with no balloon, the guest has all of %s",
			size_format(vm->memory.size).text);
	return 0;
}

static int read_huge_pages(struct document *document, struct vm_config *vm, struct error *error)
{
	xmlNode *pages = document_find(document, document->root, "memoryBacking/hugepages");
	xmlNode *page = pages ? document_find(document, pages, "page") : NULL;
	uint64_t size = 2 * MIB;

	if (!pages)
		return 0;
	if (vm->memory.huge_page_size) {
		document_take_all(document, pages, ".");
		return 0;
	}

	document_take(document, pages, ".");
	if (page && read_size(document, page, "@size", &size, error))
		return -1;
	if (size == 2 * MIB || size == GIB)
		vm->memory.huge_page_size = size;
	else if (size != 4 * KIB)
		return document_refuse(error, document, page,
				       "a huge <page> is 2 MiB or 1 GiB, not %s",
				       size_format(size).text);
	return 0;
}

static int read_cpus(struct document *document, struct vm_config *vm, struct error *error)
{
	const char *most = document_take(document, document->root, "vcpu") ?: "1";
	const char *online = document_take(document, document->root, "vcpu/@current") ?: most;
	xmlNode *element = document_find(document, document->root, "vcpu");
	uint64_t limit, count;

	if (vm->vcpu_count)
		return 0;
	if (!parse_number(most, &limit) || !limit || limit > CPULIST_MAX)
		return document_refuse(error, document, element,
				       "<vcpu> takes a whole number from 1 to %u, not '%s'",
				       CPULIST_MAX, most);
	if (!parse_number(online, &count) || !count || count > limit)
		return document_refuse(error, document, element,
				       "current= in <vcpu> takes a number from 1 to %s, not '%s'",
				       most, online);

	vm->vcpu_count = (uint32_t)count;
	if (count < limit)
		document_notice(document, element,
				"ignoring the %" PRIu64 " vCPUs that are left for hot-plugging",
				limit - count);
	return 0;
}

/* --pin gives every vCPU a single host CPU, so any other pinning is left untaken. */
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

/* This is well above VM_MAX_DISKS, since disks that are left out count too. */
#define MAX_DISKS 256

struct domain_disk {
	xmlNode *node;
	const char *name;
	bool left_out;
};

struct domain_disks {
	struct domain_disk items[MAX_DISKS];
	size_t count;
};

static bool is_virtio(const char *name)
{
	return !strncmp(name, "vd", 2);
}

/* Sorts vda, vdb, ..., vdaa before the disks of other buses, so that virtio disks keep their names. */
static int compare_names(const void *left, const void *right)
{
	const char *a = ((const struct domain_disk *)left)->name,
		   *b = ((const struct domain_disk *)right)->name;

	if (is_virtio(a) != is_virtio(b))
		return is_virtio(b) - is_virtio(a);
	if (strlen(a) != strlen(b))
		return (int)strlen(a) - (int)strlen(b);
	return strcmp(a, b);
}

static int list_disks(struct document *document, struct domain_disks *disks, struct error *error)
{
	xmlNode *node = document_find(document, document->root, "devices/disk");

	for (; node; node = document_find(document, node, "following-sibling::disk[1]")) {
		const char *name = document_take(document, node, "target/@dev");

		if (!name)
			return document_refuse(error, document, node,
					       "the <disk> has no <target dev='...'>");
		if (disks->count == MAX_DISKS)
			return document_refuse(error, document, node, "there are over %d disks",
					       MAX_DISKS);
		disks->items[disks->count++] = (struct domain_disk){ .node = node, .name = name };
	}
	qsort(disks->items, disks->count, sizeof(disks->items[0]), compare_names);
	return 0;
}

/* Returns true, after a notice, if the guest would not see the same bytes on @disk as under libvirt. */
static bool leave_out(struct document *document, const struct domain_disk *disk, const char *path)
{
	static const struct {
		const char *path;
		const char *cause;
	} obstacles[] = {
		{ "@type[. != 'file' and . != 'block']",
		  "it is neither a file nor a block device" },
		{ ".//encryption", "it is encrypted" },
		{ "source/slices", "it is a slice of its file" },
		{ "backingStore/*", "it has a backing store" },
	};
	const char *format = document_take(document, disk->node, "driver/@type") ?: "raw";
	const char *cause = path ? NULL : "it has no source";

	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++) {
		if (document_find(document, disk->node, obstacles[i].path)) {
			cause = obstacles[i].cause;
			break;
		}
	}

	if (cause)
		document_notice(document, disk->node, "ignoring the disk %s: %s", disk->name,
				cause);
	else if (strcmp(format, "raw") != 0)
		document_notice(document, disk->node,
				"ignoring the disk %s: %s is %s, not raw (qemu-img convert -O raw)",
				disk->name, path, format);
	else
		return false;
	document_take_all(document, disk->node, ".");
	return true;
}

static bool is_read_only(struct document *document, const struct domain_disk *disk)
{
	if (document_find(document, disk->node, "transient")) {
		document_notice(document, disk->node,
				"the disk %s is read-only, because <transient> cannot be honoured",
				disk->name);
		return true;
	}
	return document_find(document, disk->node, "readonly | @device[. = 'cdrom']");
}

/* The guest names disks by their order. Writes meant for a disk that is left out must not hit another. */
static int check_name(struct document *document, const struct domain_disks *disks,
		      const struct domain_disk *disk, size_t position, bool read_only,
		      struct error *error)
{
	const char name[] = { 'v', 'd', (char)('a' + position), '\0' };

	if (position > 'z' - 'a' || !strcmp(name, disk->name))
		return 0;

	for (size_t i = 0; !read_only && i < disks->count; i++)
		if (disks->items[i].left_out && !strcmp(disks->items[i].name, name))
			return document_refuse(
				error, document, disk->node,
				"the disk %s would take the place of %s, and its writes; convert or remove %s",
				disk->name, name, name);
	document_notice(document, disk->node, "the disk %s appears as the virtio disk /dev/%s",
			disk->name, name);
	return 0;
}

static int read_disks(struct document *document, struct vm_config *vm, struct error *error)
{
	struct domain_disks disks = { 0 };

	if (list_disks(document, &disks, error))
		return -1;
	for (size_t i = 0; i < disks.count; i++) {
		struct domain_disk *disk = &disks.items[i];
		const char *path =
			document_take(document, disk->node, "source/@file | source/@dev");
		bool read_only;

		disk->left_out = leave_out(document, disk, path);
		if (disk->left_out)
			continue;

		read_only = is_read_only(document, disk);
		if (check_name(document, &disks, disk, vm->disk_count, read_only, error) ||
		    vm_config_add_disk(vm,
				       (struct path_option){ .path = path, .read_only = read_only },
				       error))
			return -1;
		document_take_all(
			document, disk->node,
			"@type | @device[. != 'lun'] | driver/@name | source/@index | target/@bus | "
			"readonly | transient | backingStore | address | alias");
	}
	return 0;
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

static void read_system(struct document *document, struct domain *domain, struct machine *machine)
{
	const char *kernel = document_take(document, document->root, "os/kernel");
	const char *options = document_take(document, document->root, "os/cmdline");
	struct strings append = { 0 };

	/* An initrd holds the modules of its own kernel, so it is ignored under --kernel. */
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
	strings_extend(&append, &machine->append);
	strings_free(&machine->append);
	machine->append = append;
}

/* Other kinds of interface need libvirt to make the tap device. */
static void read_network(struct document *document, struct vm_config *vm)
{
	xmlNode *card =
		document_find(document, document->root,
			      "devices/interface[@type = 'ethernet'][target/@managed = 'no']");

	if (!card || vm->tap)
		return;
	vm->tap = document_take(document, card, "target/@dev");
	document_take_all(document, card,
			  "@type | target/@managed | model[@type = 'virtio'] | address | alias");
}

/* On our VMM, the pvflush hypercall takes the place of Hyper-V's flush. */
static void read_hyperv(struct document *document, struct machine *machine)
{
	xmlNode *flush =
		document_find(document, document->root, "features/hyperv/tlbflush[@state = 'on']");

	if (!flush || !machine->launcher->needs_kvm)
		return;

	if (machine->launcher->offers_hyperv)
		machine->hyperv = true;
	else
		document_notice(document, flush,
				"the pvflush hypercall takes the place of Hyper-V's <tlbflush>");
	document_take_all(document, document->root,
			  "features/hyperv/@mode[. = 'custom'] | features/hyperv/vpindex | "
			  "features/hyperv/tlbflush | features/kvm/pv-ipi[@state = 'off'] | "
			  "cpu/feature[@policy = 'disable' and @name = 'vmx'] | "
			  "*[local-name() = 'commandline'][count(*) = 2][*[1]/@value = '-global']"
			  "[*[2]/@value = '" QEMU_NO_SCHED_YIELD "']");
}

static int read_machine(struct document *document, struct domain *domain, struct machine *machine,
			struct error *error)
{
	struct vm_config *vm = &machine->vm, given = *vm;

	vm->disk_count = 0;
	if (check_kind(document, error) || read_memory(document, vm, error) ||
	    read_huge_pages(document, vm, error) || read_cpus(document, vm, error) ||
	    read_disks(document, vm, error))
		return -1;
	for (unsigned int i = 0; i < given.disk_count; i++)
		if (vm_config_add_disk(vm, given.disks[i], error))
			return -1;

	read_pins(document, vm);
	read_system(document, domain, machine);
	read_network(document, vm);
	read_hyperv(document, machine);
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
