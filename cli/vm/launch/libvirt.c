// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/launch/libvirt.h"

#include <libxml/uri.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/vm/launch/qemu.h"
#include "shared/lib/path.h"
#include "shared/lib/xml.h"

static void add_memory(xmlNode *domain, const struct vm_config *vm)
{
	xmlNode *backing;

	xml_add_text(xml_add(domain, "memory", "unit", "KiB"),
		     xml_number(vm->memory.size / KIB).text);
	if (!vm->memory.huge_page_size && !vm->share_count)
		return;

	/* A memfd needs no hugetlbfs mount that the user may write to, and virtiofsd can map it. */
	backing = xml_add(domain, "memoryBacking");
	xml_add(backing, "source", "type", "memfd");
	xml_add(backing, "access", "mode", "shared");
	if (vm->memory.huge_page_size)
		xml_add(xml_add(backing, "hugepages"), "page", "unit", "MiB", "size",
			xml_number(vm->memory.huge_page_size / MIB).text);
}

static void add_pins(xmlNode *domain, const struct vm_config *vm)
{
	xmlNode *tuning = xml_add(domain, "cputune");

	for (uint32_t vcpu = 0; vcpu < vm->vcpu_count; vcpu++)
		xml_add(tuning, "vcpupin", "vcpu", xml_number(vcpu).text, "cpuset",
			xml_number(vm->pin.ids[vcpu % vm->pin.count]).text);
}

static void add_cpus(xmlNode *domain, const struct vm_config *vm)
{
	xmlNode *cpu = xml_add(domain, "cpu", "mode", "host-passthrough");
	struct number_text count = xml_number(vm->vcpu_count);

	/* libvirt's default is a socket for each vCPU, which would change how the guest schedules. */
	xml_add(cpu, "topology", "sockets", "1", "cores", count.text, "threads", "1");
	xml_add(cpu, "feature", "policy", "disable", "name", "vmx");
	xml_add(cpu, "feature", "policy", "disable", "name", "svm");
	xml_add_text(xml_add(domain, "vcpu"), count.text);
}

/*
 * The equivalent of HYPERV_FLAGS in qemu.c. libvirt has no element for kvm-pv-sched-yield, so that
 * flag goes on QEMU's command line.
 */
static void add_hyperv(xmlNode *domain, xmlNode *features)
{
	xmlNode *hyperv = xml_add(features, "hyperv");
	xmlNode *arguments = xml_add(domain, "commandline", "xmlns",
				     "http://libvirt.org/schemas/domain/qemu/1.0");

	xml_add(hyperv, "vpindex", "state", "on");
	xml_add(hyperv, "tlbflush", "state", "on");
	xml_add(xml_add(features, "kvm"), "pv-ipi", "state", "off");
	xml_add(features, "pvspinlock", "state", "off");
	xml_add(arguments, "arg", "value", "-global");
	xml_add(arguments, "arg", "value", QEMU_NO_SCHED_YIELD);
}

static void add_system(xmlNode *domain, const struct boot *boot, bool hyperv)
{
	xmlNode *os = xml_add(domain, "os");
	xmlNode *features = xml_add(domain, "features");

	xml_add_text(xml_add(os, "type", "arch", "x86_64", "machine", "q35"), "hvm");
	xml_add_text(xml_add(os, "kernel"), boot->kernel);
	if (boot->initrd)
		xml_add_text(xml_add(os, "initrd"), boot->initrd);
	xml_add_text(xml_add(os, "cmdline"), boot->command_line);
	xml_add(features, "acpi");
	xml_add(features, "apic");
	if (hyperv)
		add_hyperv(domain, features);
	xml_add_text(xml_add(domain, "on_reboot"), "destroy");
}

static void add_disk(xmlNode *devices, const struct path_option *given, size_t index)
{
	const char name[] = { 'v', 'd', (char)('a' + index), '\0' };
	char *path = path_absolute(given->path);
	struct stat file;
	bool block = !stat(path, &file) && S_ISBLK(file.st_mode);
	xmlNode *disk = xml_add(devices, "disk", "type", block ? "block" : "file");

	xml_add(disk, "driver", "name", "qemu", "type", "raw", "error_policy", "report");
	xml_add(disk, "source", block ? "dev" : "file", path);
	xml_add(disk, "target", "dev", name, "bus", "virtio");
	if (given->read_only)
		xml_add(disk, "readonly");
	xml_place_on_root_bus(disk);
	free(path);
}

static void add_tap(xmlNode *devices, const char *name)
{
	xmlNode *card = xml_add(devices, "interface", "type", "ethernet");

	xml_add(card, "target", "dev", name, "managed", "no");
	xml_add(card, "model", "type", "virtio");
	xml_add(card, "driver", "name", "qemu");
	xml_add(card, "rom", "enabled", "no");
	xml_place_on_root_bus(card);
}

static void add_devices(xmlNode *domain, const struct vm_config *vm, const struct boot *boot)
{
	xmlNode *devices = xml_add(domain, "devices");

	if (boot->channel == CHANNEL_VIRTIO)
		xml_place_on_root_bus(xml_add(devices, "controller", "type", "virtio-serial",
					      "index", "0", "ports", "2"));
	for (size_t i = 0; i < vm->disk_count; i++)
		add_disk(devices, &vm->disks[i], i);
	if (vm->tap)
		add_tap(devices, vm->tap);
	xml_add(devices, "controller", "type", "usb", "model", "none");
	xml_add(devices, "memballoon", "model", "none");
}

/* The domain names this machine's files, so a daemon elsewhere could not start it. */
static int check_connection(const char *text, struct error *error)
{
	xmlURI *uri = xmlParseURI(text);
	bool local = uri && uri->scheme && !uri->server &&
		     (!strcmp(uri->scheme, "qemu") || !strcmp(uri->scheme, "qemu+unix"));

	xmlFreeURI(uri);
	if (local)
		return 0;
	return error_usage(
		error,
		"--connect takes a libvirtd on this machine, such as qemu:///system or qemu:///session, not '%s'",
		text);
}

static int check_text(const char *what, const char *text, struct error *error)
{
	if (!text || xml_can_hold(text))
		return 0;
	return error_usage(
		error,
		"libvirt's XML cannot hold %s, which is not UTF-8 or has a control character (--vmm qemu can): %s",
		what, text);
}

static int check_texts(const struct vm_config *vm, const struct boot *boot, struct error *error)
{
	bool failed = check_text("the kernel's path", boot->kernel, error) ||
		      check_text("the initrd's path", boot->initrd, error) ||
		      check_text("the kernel's command line", boot->command_line, error) ||
		      check_text("the tap device's name", vm->tap, error);

	for (size_t i = 0; !failed && i < vm->disk_count; i++) {
		char *path = path_absolute(vm->disks[i].path);

		failed = check_text("a disk's path", path, error);
		free(path);
	}
	return failed ? -1 : 0;
}

static char *describe(const struct machine *machine, const struct boot *boot)
{
	const struct vm_config *vm = &machine->vm;
	xmlNode *domain = xml_add(NULL, "domain", "type", "kvm");
	char *xml;

	add_memory(domain, vm);
	add_cpus(domain, vm);
	if (vm->pin.count)
		add_pins(domain, vm);
	add_system(domain, boot, machine->hyperv);
	add_devices(domain, vm, boot);
	xml = xml_to_text(domain);
	xmlFreeNode(domain);
	return xml;
}

static int libvirt_command(const struct machine *machine, const struct boot *boot,
			   struct strings *argv, struct error *error)
{
	char *xml;

	if (check_texts(&machine->vm, boot, error) ||
	    (machine->connect && check_connection(machine->connect, error)))
		return -1;

	xml = describe(machine, boot);
	strings_add_part(argv, "pvflush-libvirt");
	strings_append(argv, "--console", boot->console);
	if (boot->channel != CHANNEL_CONSOLE)
		strings_append(argv, "--channel", channel_names[boot->channel]);
	for (size_t i = 0; i < machine->vm.share_count; i++)
		path_option_format(&machine->vm.shares[i], "--share", argv);
	if (machine->connect)
		strings_append(argv, "--connect", machine->connect);
	strings_add(argv, xml);
	free(xml);
	return 0;
}

const struct launcher launcher_libvirt = {
	.name = "libvirt",
	.needs_kvm = true,
	.offers_hyperv = true,
	.most_vcpus = Q35_MOST_VCPUS,
	/* xml_place_on_root_bus() leaves out the slot that libvirt keeps for a display. */
	.device_slots = Q35_DEVICE_SLOTS - 1,
	.virtio_transport = "virtio_pci",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = Q35_KERNEL_OPTIONS,
	.command = libvirt_command,
};
