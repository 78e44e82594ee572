// SPDX-License-Identifier: GPL-2.0-only
/*
 * The least hypervisor that VMX and SVM allow. Its guest runs in ring 0 on the boot page tables,
 * and leaves by CPUID. On Intel it has a VPID of its own, so that KVM has no cause to flush the
 * hypervisor's translations when it leaves.
 */
#include <stddef.h>

#include "tests/flush/guest/guest.h"

#define LONG_MODE_CR0 0x80010031
#define LONG_MODE_CR4 0xa0
#define RFLAGS_FIXED  2

extern const uint8_t boot_level4[], nested_spin[], nested_call[];

atomic_bool nested_guest_spins;
uint16_t nested_laps;

/* The VMXON region or the host save area, and then the VMCS or VMCB. */
static uint64_t host_page[512] __attribute__((aligned(PAGE)));
static uint64_t guest_page[512] __attribute__((aligned(PAGE)));

/* Bochs cannot preempt a loop that never exits. KVM handles the OUT without ending the nested guest. */
__asm__(".pushsection .text\n"
	"nested_spin: movb $1, nested_guest_spins\n"
	"1: incw nested_laps\n"
	"jnz 2f\n"
	"outb %al, $0x80\n"
	"2:\n"
	"cmpb $0, nested_guest_spins\n"
	"jne 1b\n"
	"cpuid\n"
	"nested_call: vmmcall\n"
	"cpuid\n"
	".popsection");

/* Intel */

#define MSR_FEATURE_CONTROL 0x3a
#define MSR_VMX_BASIC	    0x480
#define VMX_ALLOWED_LOCKED  5
#define CR4_VMXE	    0x2000
#define VMX_EXIT_CPUID	    10
#define UNUSABLE_SEGMENT    0x10000

#define VMCS_EXIT_REASON 0x4402
#define VMCS_GUEST_RIP	 0x681e
#define VMCS_HOST_RSP	 0x6c14ULL
#define VMCS_HOST_RIP	 0x6c16ULL

static void write_vmcs(uint64_t field, uint64_t value)
{
	__asm__ volatile("vmwrite %1, %0" : : "r"(field), "r"(value) : "cc", "memory");
}

/* The low half of a capability MSR has the bits of a control that must be set. */
static uint32_t with_required_bits(uint32_t msr, uint32_t wanted)
{
	return (uint32_t)read_msr(msr) | wanted;
}

static void fill_vmcs(const struct cpu *cpu)
{
	struct table_pointer idt;

	__asm__ volatile("sidt %0" : "=m"(idt));
	const uint64_t fields[][2] = {
		{ 0x4000, with_required_bits(0x481, 0) }, /* pin-based controls */
		{ 0x4002, with_required_bits(0x482, 1U << 31) }, /* use the secondary controls */
		{ 0x401e, with_required_bits(0x48b, 1U << 5) }, /* use VPIDs */
		{ 0x400c, with_required_bits(0x483, 1U << 9) }, /* a 64-bit host */
		{ 0x4012, with_required_bits(0x484, 1U << 9) }, /* a 64-bit guest */
		{ 0x0000, 1 }, /* the VPID */
		{ 0x2800, UINT64_MAX }, /* no linked VMCS */

		{ 0x6c00, LONG_MODE_CR0 }, /* the host's state */
		{ 0x6c02, (uintptr_t)cpu->level4 },
		{ 0x6c04, LONG_MODE_CR4 | CR4_VMXE },
		{ 0x0c02, KERNEL_CS },
		{ 0x0c0c, TSS },
		{ 0x6c0a, (uintptr_t)cpu->tss },
		{ 0x6c0c, (uintptr_t)cpu->gdt },
		{ 0x6c0e, (uintptr_t)idt.base },

		{ 0x6800, LONG_MODE_CR0 }, /* the guest's state */
		{ 0x6802, (uintptr_t)boot_level4 },
		{ 0x6804, LONG_MODE_CR4 | CR4_VMXE },
		{ 0x6820, RFLAGS_FIXED },
		{ 0x4802, UINT32_MAX }, /* CS's limit */
		{ 0x4816, 0xa09b }, /* CS's access rights */
		{ 0x4822, 0x8b }, /* TR's access rights */
	};

	/* The access rights of ES, CS, SS, DS, FS, GS and LDTR. */
	for (uint64_t field = 0x4814; field <= 0x4820; field += 2)
		write_vmcs(field, UNUSABLE_SEGMENT);
	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
		write_vmcs(fields[i][0], fields[i][1]);
}

static uint64_t set_up_vmx(uint64_t cpu, uint64_t unused)
{
	const void *vmxon_region = host_page, *vmcs = guest_page;

	(void)unused;
	guarded_wrmsr(MSR_FEATURE_CONTROL, VMX_ALLOWED_LOCKED);
	host_page[0] = guest_page[0] = (uint32_t)read_msr(MSR_VMX_BASIC);
	__asm__ volatile("mov %0, %%cr4; vmxon %1; vmclear %2; vmptrld %2"
			 :
			 : "r"((uint64_t)LONG_MODE_CR4 | CR4_VMXE), "m"(vmxon_region), "m"(vmcs)
			 : "cc", "memory");
	fill_vmcs((const struct cpu *)cpu);
	return 0;
}

/* Returns the reason for the exit. VMRESUME fails the first time, and VMLAUNCH then runs. */
static uint64_t run_vmx(uint64_t entry, uint64_t unused)
{
	uint64_t reason;

	(void)unused;
	write_vmcs(VMCS_GUEST_RIP, entry);
	__asm__ volatile("vmwrite %%rsp, %1; mov $1f, %0; vmwrite %0, %2; vmresume; vmlaunch\n"
			 "1: vmread %3, %0"
			 : "=&r"(reason)
			 : "r"(VMCS_HOST_RSP), "r"(VMCS_HOST_RIP), "r"((uint64_t)VMCS_EXIT_REASON)
			 : "cc", "memory");
	return reason;
}

/* AMD */

#define MSR_HOST_SAVE_AREA 0xc0010117
#define EFER_SVME	   0x1000
#define SVM_EXIT_CPUID	   0x72

#define VMCB(offset)   guest_page[(offset) / 8]
#define VMCB_EXIT_CODE VMCB(0x070)
#define VMCB_RIP       VMCB(0x578)
#define VMCB_RAX       VMCB(0x5f8)

static uint64_t set_up_svm(uint64_t cpu, uint64_t unused)
{
	uint64_t efer = read_msr(MSR_EFER) | EFER_SVME;

	(void)cpu, (void)unused;
	guarded_wrmsr(MSR_EFER, efer);
	guarded_wrmsr(MSR_HOST_SAVE_AREA, (uintptr_t)host_page);
	VMCB(0x008) = 1ULL << (32 + 18) | UINT32_MAX; /* intercept CPUID, and all exceptions */
	VMCB(0x010) = 1; /* intercept VMRUN, as is required */
	VMCB(0x058) = 1; /* the ASID */
	VMCB(0x410) = (uint64_t)UINT32_MAX << 32 | 0xa9b << 16 | KERNEL_CS;
	VMCB(0x4d0) = efer;
	VMCB(0x548) = LONG_MODE_CR4;
	VMCB(0x550) = (uintptr_t)boot_level4;
	VMCB(0x558) = LONG_MODE_CR0;
	VMCB(0x570) = RFLAGS_FIXED;
	return 0;
}

/* Returns the reason for the exit. The guest shares RBX and RCX with its hypervisor. */
static uint64_t run_svm(uint64_t entry, uint64_t rbx)
{
	VMCB_RIP = entry;
	__asm__ volatile("clgi; vmrun; stgi"
			 :
			 : "a"(guest_page), "b"(rbx), "c"(0)
			 : "cc", "memory");
	return VMCB_EXIT_CODE;
}

void nested_set_up(const struct cpu *cpu)
{
	uint32_t registers[4];

	read_cpuid(is_intel ? 1 : 0x80000001, registers);
	if (!(registers[2] & (is_intel ? 1U << 5 : 1U << 2)))
		fail("no_vmx_or_svm", 1);
	in_ring0((uintptr_t)cpu, 0, is_intel ? set_up_vmx : set_up_svm);
}

void run_nested_guest(void)
{
	uint64_t reason = in_ring0((uintptr_t)nested_spin, 0, is_intel ? run_vmx : run_svm);

	if (reason != (is_intel ? VMX_EXIT_CPUID : SVM_EXIT_CPUID))
		fail("nested_exit", reason);
}

/* Only AMD lets a hypervisor leave its guest's hypercalls to the host. */
void nested_call_scenario(struct cpu *cpu)
{
	struct pvflush_batch *batch = (struct pvflush_batch *)BATCHES;

	if (cpu->rank)
		return;
	pvflush_batch_init(batch);
	pvflush_batch_add_flush_all(batch);
	pvflush_batch_add_vcpu(batch, cpu->apic_id);
	report("own_status", PVFLUSH_KVM_STATUS(in_ring0(BATCHES, 0, call_kvm)));

	nested_set_up(cpu);
	VMCB_RAX = PVFLUSH_KVM_NUMBER;
	report("nested_exit", in_ring0((uintptr_t)nested_call, BATCHES, run_svm));
}
