// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/vcpu_setup.h"

#include <asm/processor-flags.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "vmm/base/msr.h"
#include "vmm/boot/boot.h"

#define MSR_MISC_ENABLE	 0x1a0U
#define MSR_MTRR_DEFAULT 0x2ffU
#define MSR_AMD_HWCR	 0xc0010015U

#define MISC_FAST_STRINGS (1U << 0)
#define MTRR_WRITE_BACK	  6U
#define MTRR_ENABLE	  (1U << 11)
#define HWCR_TSC_AT_P0	  (1U << 24)
#define APIC_BASE_X2APIC  (1U << 10)

/* Linux's boot protocol asks for these selectors; PVH takes any. */
#define SELECTOR_CODE 0x10
#define SELECTOR_DATA 0x18

#define SEGMENT_CODE 0xb
#define SEGMENT_DATA 0x3

static int set_cpuid(const struct vcpu *vcpu, struct error *error)
{
	struct cpuid_table table = vcpu->vm->cpuid;

	cpuid_describe_vcpu(&table, vcpu->apic_id, vcpu->vm->highest_apic_id);
	if (ioctl(vcpu->fd, KVM_SET_CPUID2, &table))
		return error_errno(error, "cannot set its CPUID");
	return 0;
}

/*
 * The other bits keep their values from reset. In MISC_ENABLE they say that there is no BTS or
 * PEBS.
 */
static int set_msr_bits(const struct vcpu *vcpu, uint32_t index, uint64_t bits)
{
	uint64_t value;

	return msr_read(vcpu->fd, index, &value) ? -1 : msr_write(vcpu->fd, index, value | bits);
}

static int set_msrs(const struct vcpu *vcpu, struct error *error)
{
	uint64_t memory_type = vcpu->vm->mtrrs_off ? 0 : MTRR_ENABLE | MTRR_WRITE_BACK;

	if (set_msr_bits(vcpu, MSR_MTRR_DEFAULT, memory_type) ||
	    set_msr_bits(vcpu, MSR_MISC_ENABLE, MISC_FAST_STRINGS))
		return error_errno(error, "KVM refuses its first MSR values");
	/* KVM accepts this bit from Linux 6.7 on. Without it the guest only logs a firmware bug. */
	set_msr_bits(vcpu, MSR_AMD_HWCR, HWCR_TSC_AT_P0);
	return 0;
}

/* Linux ignores the MADT's high ids unless it finds the APICs in x2APIC mode. */
static int enable_x2apic(const struct vcpu *vcpu, struct error *error)
{
	struct kvm_sregs sregs;

	if (ioctl(vcpu->fd, KVM_GET_SREGS, &sregs))
		return error_errno(error, "cannot read its registers");
	sregs.apic_base |= APIC_BASE_X2APIC;
	if (ioctl(vcpu->fd, KVM_SET_SREGS, &sregs))
		return error_errno(error, "cannot turn on its x2APIC");
	return 0;
}

int vcpu_set_up(struct vcpu *vcpu, struct error *error)
{
	struct vm *vm = vcpu->vm;
	size_t run_size = (size_t)ioctl(vm->kvm_fd, KVM_GET_VCPU_MMAP_SIZE, 0);

	vcpu->fd = ioctl(vm->fd, KVM_CREATE_VCPU, (unsigned long)vcpu->apic_id);
	if (vcpu->fd < 0)
		return error_errno(error, "cannot create it");
	vcpu->run = mmap(NULL, run_size, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd, 0);
	if (vcpu->run == MAP_FAILED)
		return error_errno(error, "cannot map its state");
	vcpu->stats_fd = ioctl(vcpu->fd, KVM_GET_STATS_FD, 0);
	if (vcpu->stats_fd < 0)
		return error_errno(error, "cannot open its statistics");
	if (set_cpuid(vcpu, error) || set_msrs(vcpu, error) ||
	    (vm->highest_apic_id >= FIRST_X2APIC_ID && enable_x2apic(vcpu, error)))
		return -1;
	return 0;
}

static struct kvm_segment flat_segment(uint16_t selector, uint8_t type)
{
	return (struct kvm_segment){
		.limit = UINT32_MAX,
		.selector = selector,
		.type = type,
		.present = 1,
		.db = 1,
		.s = 1,
		.g = 1,
	};
}

/* Both boot protocols enter in flat 32-bit protected mode, without paging. */
int vcpu_set_entry(struct vcpu *vcpu, const struct boot_entry *entry, struct error *error)
{
	static const uint64_t gdt[] = {
		[SELECTOR_CODE / 8] = 0x00cf9b000000ffff,
		[SELECTOR_DATA / 8] = 0x00cf93000000ffff,
	};
	struct kvm_regs regs = {
		.rip = entry->address,
		.rbx = entry->ebx,
		.rsi = entry->esi,
		.rflags = X86_EFLAGS_FIXED,
	};
	struct kvm_sregs sregs;

	memcpy(memory_at(&vcpu->vm->memory, LAYOUT_GDT, sizeof(gdt)), gdt, sizeof(gdt));
	if (ioctl(vcpu->fd, KVM_GET_SREGS, &sregs))
		return error_errno(error, "cannot read its registers");
	sregs.gdt = (struct kvm_dtable){ .base = LAYOUT_GDT, .limit = sizeof(gdt) - 1 };
	sregs.idt.limit = 0;
	sregs.cs = flat_segment(SELECTOR_CODE, SEGMENT_CODE);
	sregs.ds = flat_segment(SELECTOR_DATA, SEGMENT_DATA);
	sregs.es = sregs.fs = sregs.gs = sregs.ss = sregs.ds;
	sregs.cr0 = X86_CR0_PE | X86_CR0_ET;
	if (ioctl(vcpu->fd, KVM_SET_SREGS, &sregs) || ioctl(vcpu->fd, KVM_SET_REGS, &regs))
		return error_errno(error, "cannot set its registers");
	return 0;
}
