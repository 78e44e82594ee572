// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/selftest/machine.h"

#include <asm/kvm_para.h>
#include <asm/processor-flags.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/flush/msr.h"

#define PAGE 4096U

#define PTE_USER_WRITABLE 0x67U /* also present, accessed and dirty */
#define PTE_LARGE	  0x80U
#define PTE_GLOBAL	  0x100U
#define EFER_LONG_MODE	  0x500U /* enabled and active */
#define VECTOR_NMI	  2
#define VECTOR_BAD_OPCODE 6
#define CPUID_ENTRIES	  256

extern const uint8_t selftest_guest[], selftest_guest_halt[], selftest_guest_end[];

static uint64_t offset_in_guest(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)selftest_guest;
}

static uint64_t interrupt_gate(const uint8_t *handler)
{
	return 0x8eULL << 40 | SELFTEST_KERNEL_CS << 16 |
	       (SELFTEST_CODE + offset_in_guest(handler));
}

static void write_descriptors(const struct selftest_machine *machine)
{
	uint64_t stack = SELFTEST_AREA(SELFTEST_SLEEPER) + AREA_STACK_TOP;
	uint64_t *gdt = selftest_ram(machine, SELFTEST_GDT);
	uint64_t(*idt)[2] = selftest_ram(machine, SELFTEST_IDT);

	gdt[SELFTEST_KERNEL_CS / 8] = 0x00af9b000000ffff;
	gdt[SELFTEST_KERNEL_DS / 8] = 0x00cf93000000ffff;
	gdt[SELFTEST_USER_DS / 8] = 0x00cff3000000ffff;
	gdt[SELFTEST_USER_CS / 8] = 0x00affb000000ffff;
	idt[VECTOR_NMI][0] = interrupt_gate(selftest_guest);
	idt[VECTOR_BAD_OPCODE][0] = interrupt_gate(selftest_guest_halt);
	/* RSP0. Only the sleeper ever comes back to ring 0. */
	memcpy(selftest_ram(machine, SELFTEST_TSS + 4), &stack, sizeof(stack));
}

static void write_area(const struct selftest_machine *machine, uint64_t area)
{
	uint64_t(*tables)[512] = selftest_ram(machine, area + AREA_TABLES);

	tables[0][0] = (area + PAGE) | PTE_USER_WRITABLE;
	tables[1][0] = (area + 2 * PAGE) | PTE_USER_WRITABLE;
	tables[2][0] = PTE_LARGE | PTE_USER_WRITABLE;
	tables[2][SELFTEST_PROBE >> 21] = (area + AREA_PROBE_PTE) | PTE_USER_WRITABLE;
	tables[3][0] = SELFTEST_FRAMES | PTE_GLOBAL | PTE_USER_WRITABLE;
	*(uint32_t *)selftest_ram(machine, area + AREA_ANSWERED) = UINT32_MAX;
}

static int create_ram(struct selftest_machine *machine)
{
	void *host = mmap(NULL, SELFTEST_RAM_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct kvm_userspace_memory_region slot = { .memory_size = SELFTEST_RAM_SIZE,
						    .userspace_addr = (uintptr_t)host };

	if (host == MAP_FAILED)
		return -1;
	machine->memory.regions[0] =
		(struct memory_region){ .size = SELFTEST_RAM_SIZE, .host = host };
	machine->memory.region_count = 1;

	memcpy(selftest_ram(machine, SELFTEST_CODE), selftest_guest,
	       offset_in_guest(selftest_guest_end));
	write_descriptors(machine);
	for (uint32_t vcpu = 0; vcpu < SELFTEST_VCPUS; vcpu++)
		write_area(machine, SELFTEST_AREA(vcpu));
	for (uint32_t round = 0; round <= SELFTEST_ROUNDS; round++)
		*(uint32_t *)selftest_ram(machine, SELFTEST_FRAMES + round * PAGE) = round;
	return ioctl(machine->vm_fd, KVM_SET_USER_MEMORY_REGION, &slot);
}

static int set_cpuid(int kvm_fd, int vcpu_fd)
{
	union {
		struct kvm_cpuid2 table;
		char room[sizeof(struct kvm_cpuid2) +
			  CPUID_ENTRIES * sizeof(struct kvm_cpuid_entry2)];
	} cpuid = { .table.nent = CPUID_ENTRIES };

	if (ioctl(kvm_fd, KVM_GET_SUPPORTED_CPUID, &cpuid.table))
		return -1;
	return ioctl(vcpu_fd, KVM_SET_CPUID2, &cpuid.table);
}

static int enter_long_mode(int fd, uint64_t area)
{
	struct kvm_segment flat = { .limit = UINT32_MAX, .present = 1, .s = 1, .g = 1 };
	struct kvm_sregs sregs;

	if (ioctl(fd, KVM_GET_SREGS, &sregs))
		return -1;
	sregs.cs = sregs.ss = flat;
	sregs.cs.selector = SELFTEST_KERNEL_CS;
	sregs.cs.type = 0xb;
	sregs.cs.l = 1;
	sregs.ss.selector = SELFTEST_KERNEL_DS;
	sregs.ss.type = 0x3;
	sregs.ss.db = 1;
	sregs.ds = sregs.es = sregs.fs = sregs.gs = sregs.ss;
	sregs.tr = (struct kvm_segment){
		.base = SELFTEST_TSS, .limit = 0x67, .type = 0xb, .present = 1
	};
	sregs.gdt = (struct kvm_dtable){ .base = SELFTEST_GDT, .limit = 0xff };
	sregs.idt = (struct kvm_dtable){ .base = SELFTEST_IDT, .limit = 0x1ff };
	sregs.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
	sregs.cr3 = area + AREA_TABLES;
	sregs.cr4 = X86_CR4_PAE | X86_CR4_PGE;
	sregs.efer = EFER_LONG_MODE;
	return ioctl(fd, KVM_SET_SREGS, &sregs);
}

/* KVM's map of APIC ids lacks the newest vCPU until some APIC's state is written. */
static int register_apic(int fd)
{
	struct kvm_lapic_state apic;

	return ioctl(fd, KVM_GET_LAPIC, &apic) ? -1 : ioctl(fd, KVM_SET_LAPIC, &apic);
}

static int create_vcpu(struct selftest_machine *machine, int kvm_fd, uint32_t vcpu)
{
	uint64_t area = SELFTEST_AREA(vcpu);
	struct kvm_mp_state runnable = { .mp_state = KVM_MP_STATE_RUNNABLE };
	struct kvm_regs regs = {
		.rip = SELFTEST_CODE, .rflags = X86_EFLAGS_FIXED, .rbx = area, .rbp = vcpu
	};
	int fd = ioctl(machine->vm_fd, KVM_CREATE_VCPU, (unsigned long)vcpu);
	void *run;

	if (fd < 0)
		return -1;
	run = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (run == MAP_FAILED) {
		close(fd);
		return -1;
	}
	machine->vcpu_fds[vcpu] = fd;
	machine->runs[vcpu] = run;

	if (set_cpuid(kvm_fd, fd) || register_apic(fd) || enter_long_mode(fd, area) ||
	    ioctl(fd, KVM_SET_REGS, &regs) ||
	    msr_write(fd, MSR_KVM_STEAL_TIME, (area + AREA_STEAL_TIME) | KVM_MSR_ENABLED))
		return -1;
	return ioctl(fd, KVM_SET_MP_STATE, &runnable);
}

int selftest_machine_create(struct selftest_machine *machine, int kvm_fd, struct error *error)
{
	struct kvm_enable_cap local_apics = { .cap = KVM_CAP_SPLIT_IRQCHIP };

	*machine = (struct selftest_machine){ .vm_fd = ioctl(kvm_fd, KVM_CREATE_VM, 0) };
	if (machine->vm_fd < 0 || ioctl(machine->vm_fd, KVM_ENABLE_CAP, &local_apics) ||
	    create_ram(machine))
		return error_errno(error, "cannot create a VM");
	for (uint32_t vcpu = 0; vcpu < SELFTEST_VCPUS; vcpu++)
		if (create_vcpu(machine, kvm_fd, vcpu))
			return error_errno(error, "cannot create vCPU %u", vcpu);
	return 0;
}

void selftest_machine_destroy(struct selftest_machine *machine)
{
	for (uint32_t vcpu = 0; vcpu < SELFTEST_VCPUS && machine->runs[vcpu]; vcpu++) {
		munmap(machine->runs[vcpu], PAGE);
		close(machine->vcpu_fds[vcpu]);
	}
	if (machine->vm_fd >= 0)
		close(machine->vm_fd);
	if (machine->memory.region_count)
		munmap(selftest_ram(machine, 0), SELFTEST_RAM_SIZE);
}
