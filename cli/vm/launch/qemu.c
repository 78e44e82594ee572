// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/launch/qemu.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/path.h"

#define KVM_CPU "host,-vmx,-svm"
/*
 * Once a guest uses Hyper-V's hypercalls, KVM no longer serves its own. So the guest must not be
 * offered the features of KVM that rely on those.
 */
#define HYPERV_FLAGS ",hv-vpindex,hv-tlbflush,-kvm-pv-ipi,-kvm-pv-unhalt,-kvm-pv-sched-yield"

/*
 * QEMU 7.2 describes XSAVE in a way that Linux warns about, and AVX without XSAVE crashes
 * aesni-intel. A guest that is offered fast strings (ERMS, FSRM) fills and copies memory with byte
 * instructions, which QEMU emulates one byte at a time.
 */
#define EMULATED_CPU "max,-xsave,-avx,-avx2,-erms,-fsrm"

/* Within a value, QEMU reads two commas as one. */
void qemu_add_option(struct strings *argv, const char *option, const char *settings,
		     const char *value)
{
	char *escaped = checked(calloc(2, strlen(value) + 1));

	for (char *end = escaped; *value; value++) {
		*end++ = *value;
		if (*value == ',')
			*end++ = ',';
	}
	strings_add(argv, option);
	strings_addf(argv, "%s%s", settings, escaped);
	free(escaped);
}

static void add_streams(struct strings *argv, const struct boot *boot)
{
	if (boot->channel == CHANNEL_CONSOLE) {
		qemu_add_option(argv, "-chardev", "stdio,id=console,logfile=", boot->console);
	} else {
		qemu_add_option(argv, "-chardev", "file,id=console,path=", boot->console);
		strings_append(argv, "-chardev", "stdio,id=channel");
	}
	strings_append(argv, "-serial", "chardev:console");

	/*
	 * The channel is a virtserialport, because QEMU drops a virtconsole's output if we read
	 * slowly.
	 */
	if (boot->channel == CHANNEL_VIRTIO)
		strings_append(argv, "-device", "virtio-serial-pci,max_ports=2", "-device",
			       "virtserialport,chardev=channel,nr=1");
	else if (boot->channel == CHANNEL_SERIAL)
		strings_append(argv, "-serial", "chardev:channel");
}

static void add_devices(struct strings *argv, const struct vm_config *vm)
{
	for (size_t i = 0; i < vm->disk_count; i++) {
		const struct path_option *disk = &vm->disks[i];

		/* With "file=", QEMU would take a path such as "nbd:x" for a protocol. */
		qemu_add_option(argv, "-drive",
				disk->read_only ?
					"if=virtio,format=raw,readonly=on,file.filename=" :
					"if=virtio,format=raw,file.filename=",
				disk->path);
	}
	if (vm->tap) {
		qemu_add_option(argv, "-netdev",
				"tap,id=net,script=no,downscript=no,ifname=", vm->tap);
		strings_append(argv, "-device", "virtio-net-pci,netdev=net,romfile=");
	}
}

static void add_memory(struct strings *argv, const struct vm_config *vm)
{
	uint64_t page = vm->memory.huge_page_size;
	uint64_t kibibytes = vm->memory.size / KIB;

	strings_add(argv, "-m");
	strings_addf(argv, "%" PRIu64 "K", kibibytes);
	if (!page && !vm->share_count)
		return;

	/* A memfd can have huge pages, and virtiofsd can map it, which a share needs. */
	strings_append(argv, "-machine", "memory-backend=ram", "-object");
	strings_addf(argv, "memory-backend-memfd,id=ram,share=on,size=%" PRIu64 "K%s%s", kibibytes,
		     page ? ",prealloc=on,hugetlb=on,hugetlbsize=" : "",
		     page ? (page == GIB ? "1G" : "2M") : "");
}

/* pvflush-qemu starts the servers of the shares, pins the vCPUs, and opens the socket for gdb. */
static void add_wrapper(struct strings *argv, const struct machine *machine,
			const struct boot *boot)
{
	const struct vm_config *vm = &machine->vm;
	char *pin = cpulist_format(&vm->pin);

	strings_add_part(argv, "pvflush-qemu");
	if (*pin)
		strings_append(argv, "--pin", pin);
	free(pin);
	for (size_t i = 0; i < vm->share_count; i++)
		path_option_format(&vm->shares[i], "--share", argv);
	if (machine->gdb)
		strings_append(argv, boot->is_lab ? "--gdb-of-guest" : "--gdb", machine->gdb);
	if (machine->gdb_wait)
		strings_add(argv, "--gdb-wait");
	strings_add(argv, "--");
}

static void add_machine(struct strings *argv, const struct machine *machine,
			const struct boot *boot)
{
	const struct vm_config *vm = &machine->vm;

	strings_append(argv, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
		       "-machine", "q35,sata=off,smbus=off", "-smp");
	strings_addf(argv, "%u", vm->vcpu_count);
	strings_append(argv, "-kernel", boot->kernel, "-append", boot->command_line);
	if (boot->initrd)
		strings_append(argv, "-initrd", boot->initrd);
	add_memory(argv, vm);
	add_streams(argv, boot);
	add_devices(argv, vm);
}

static int kvm_command(const struct machine *machine, const struct boot *boot, struct strings *argv,
		       struct error *error)
{
	(void)error;
	add_wrapper(argv, machine, boot);
	strings_append(argv, QEMU_PROGRAM, "-accel", "kvm", "-cpu",
		       machine->hyperv ? KVM_CPU HYPERV_FLAGS : KVM_CPU);
	add_machine(argv, machine, boot);
	return 0;
}

void qemu_add_emulator(const struct machine *machine, const struct boot *boot,
		       const struct strings *parallel_qemu, struct strings *argv)
{
	if (machine->vm.pin.count || machine->vm.share_count || machine->gdb)
		add_wrapper(argv, machine, boot);
	if (parallel_qemu)
		strings_extend(argv, parallel_qemu);
	else
		strings_add(argv, QEMU_PROGRAM);
	strings_append(argv, "-accel", parallel_qemu ? "tcg,thread=multi" : "tcg,thread=single",
		       "-cpu", EMULATED_CPU);
	add_machine(argv, machine, boot);
}

static int emulator_command(const struct machine *machine, const struct boot *boot,
			    struct strings *argv, struct error *error)
{
	(void)error;
	qemu_add_emulator(machine, boot, NULL, argv);
	return 0;
}

const struct launcher launcher_qemu = {
	.name = "qemu",
	.needs_kvm = true,
	.offers_hyperv = true,
	.offers_gdb = true,
	.most_vcpus = Q35_MOST_VCPUS,
	.device_slots = Q35_DEVICE_SLOTS,
	.virtio_transport = "virtio_pci",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = Q35_KERNEL_OPTIONS,
	.command = kvm_command,
};

const struct launcher launcher_emulator = {
	.name = "emulator",
	.offers_gdb = true,
	.most_vcpus = Q35_MOST_VCPUS,
	.device_slots = Q35_DEVICE_SLOTS,
	.virtio_transport = "virtio_pci",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = EMULATOR_KERNEL_OPTIONS,
	.command = emulator_command,
};
