// SPDX-License-Identifier: GPL-2.0-only
/* The scenarios that only a call to KVM has. */
#include <stddef.h>

#include "tests/flush/guest/guest.h"

#define KVM_EPERM	      1
#define KVM_ENOSYS	      1000
#define KVM_HC_VAPIC_POLL_IRQ 1 /* KVM's cheapest hypercall: it does nothing */
#define KVM_HC_MMU_OP	      2 /* a number that KVM no longer knows */

#define UNTOUCHED_RAM 0x7000000

#define APIC_PAGE    0xfee00000
#define APIC_ENABLED 0x800
#define APIC_ID	     0x20

static uint64_t call_number(uint64_t number, uint64_t unused)
{
	(void)unused;
	return vmcall(number, PVFLUSH_KVM_PROBE, 0);
}

static void expect_status(struct cpu *cpu, const char *name, enum pvflush_status status)
{
	uint32_t features = status == PVFLUSH_STATUS_OK ? hypercall_features : 0;

	if (in_ring0(PVFLUSH_KVM_PROBE, 0, call_kvm) != PVFLUSH_KVM_ANSWER(features, status))
		fail(name, 0);
	pvflush_batch_add_flush_all(begin_batch(cpu, NULL));
	expect(name, submit(cpu), status);
}

/* The way from x2APIC mode to xAPIC mode leads through a disabled APIC. */
static void try_xapic_ids(struct cpu *cpu)
{
	volatile uint32_t *id = (volatile uint32_t *)(PROBE_WINDOW + APIC_ID);

	write_msr(MSR_APIC_BASE, APIC_PAGE);
	write_msr(MSR_APIC_BASE, APIC_PAGE | APIC_ENABLED);
	cpu->probe_ptes[0] = APIC_PAGE | PTE_USER_WRITABLE;
	expect_status(cpu, "xapic", PVFLUSH_STATUS_OK);
	*id = cpus[1]->apic_id << 24;
	expect_status(cpu, "changed_id", PVFLUSH_STATUS_UNCERTAIN_IDS);
	*id = cpu->apic_id << 24;
	expect_status(cpu, "restored_id", PVFLUSH_STATUS_OK);
}

/* Calls that the module must leave to KVM, or refuse. */
void kvm_guards_scenario(struct cpu *cpu)
{
	if (cpu->rank)
		return;
	expect("ring3", -call_kvm(PVFLUSH_KVM_PROBE, 0), KVM_EPERM);
	expect("rcx_not_zero", -in_ring0(PVFLUSH_KVM_PROBE, 1, call_kvm), KVM_ENOSYS);
	expect("known_number", in_ring0(KVM_HC_VAPIC_POLL_IRQ, 0, call_number), 0);
	expect("unknown_number", -in_ring0(KVM_HC_MMU_OP, 0, call_number), KVM_ENOSYS);
	expect("not_resident", submit_address(cpu, UNTOUCHED_RAM), PVFLUSH_STATUS_BAD_ADDRESS);
	try_xapic_ids(cpu);
}

/* The fewest ticks of the TSC that a call takes. In the Intel lab, a tick is an instruction. */
static uint64_t fewest_ticks(uint64_t number, uint64_t argument)
{
	uint64_t fewest = UINT64_MAX;

	for (int i = 0; i < 200; i++) {
		uint64_t start = __builtin_ia32_rdtsc(), ticks;

		vmcall(number, argument, 0);
		ticks = __builtin_ia32_rdtsc() - start;
		fewest = ticks < fewest ? ticks : fewest;
	}
	return fewest;
}

/* Measures one of KVM's own hypercalls, and a flush of the other CPUs, which are halted. */
void kvm_cost_scenario(struct cpu *cpu)
{
	struct pvflush_batch *batch = (struct pvflush_batch *)BATCHES;

	if (cpu->rank)
		return;
	pvflush_batch_init(batch);
	pvflush_batch_add_flush_all(batch);
	for (uint32_t rank = 1; rank < cpu_count; rank++)
		pvflush_batch_add_vcpu(batch, cpus[rank]->apic_id);
	report("own_ticks", in_ring0(KVM_HC_VAPIC_POLL_IRQ, 0, fewest_ticks));
	report("flush_ticks", in_ring0(PVFLUSH_KVM_NUMBER, BATCHES, fewest_ticks));
}
