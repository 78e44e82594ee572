// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding and making the hypercall, as docs/hypercall.md describes it. The guest calls its VMM if
 * that offers the hypercall, and otherwise KVM.
 *
 *   kvm         calls KVM in any case
 *   hyperv      first enables Hyper-V's hypercalls, which changes how KVM reads every hypercall
 *   outages=N   repeats a call until KVM answers it. "remap" goes on until KVM has been silent N times
 */
#include "tests/flush/guest/guest.h"

#define LARGE_PAGE (512ULL * PAGE)

#define KVM_SIGNATURE	       "KVMKVMKVM\0\0\0"
#define MSR_HYPERV_GUEST_OS_ID 0x40000000

uint32_t hypercall_features;
bool calls_kvm;
_Atomic uint32_t outages;
uint64_t batch_level2[512] __attribute__((aligned(PAGE)));

static uint32_t hypercall_msr;
static uint64_t batches;
static bool outlasts_outages;

static bool has_signature(const uint32_t registers[4], const char *signature)
{
	const char *found = (const char *)&registers[1];

	for (int i = 0; i < 12; i++)
		if (found[i] != signature[i])
			return false;
	return true;
}

/* Returns the leaf that has @signature, or 0. */
static uint32_t find_base(const char *signature)
{
	uint32_t registers[4];

	for (uint32_t base = PVFLUSH_CPUID_FIRST; base <= PVFLUSH_CPUID_LAST;
	     base += PVFLUSH_CPUID_STRIDE) {
		read_cpuid(base, registers);
		if (has_signature(registers, signature))
			return base;
	}
	return 0;
}

static bool find_vmm(void)
{
	uint32_t base = find_base(PVFLUSH_CPUID_SIGNATURE), registers[4];

	if (!base)
		return false;
	read_cpuid(base + PVFLUSH_CPUID_INFO, registers);
	hypercall_features = registers[1];
	hypercall_msr = registers[2];
	return true;
}

uint64_t vmcall(uint64_t rax, uint64_t rbx, uint64_t rcx)
{
	if (is_intel)
		__asm__ volatile("vmcall" : "+a"(rax) : "b"(rbx), "c"(rcx) : "memory");
	else
		__asm__ volatile("vmmcall" : "+a"(rax) : "b"(rbx), "c"(rcx) : "memory");
	return rax;
}

uint64_t call_kvm(uint64_t rbx, uint64_t rcx)
{
	return vmcall(PVFLUSH_KVM_NUMBER, rbx, rcx);
}

static uint64_t answer_of_kvm(uint64_t argument)
{
	uint64_t answer = in_ring0(argument, 0, call_kvm);

	if (PVFLUSH_KVM_IS_ANSWER(answer) || !outlasts_outages)
		return answer;
	while (!PVFLUSH_KVM_IS_ANSWER(answer))
		answer = in_ring0(argument, 0, call_kvm);
	outages++;
	return answer;
}

static bool find_kvm(void)
{
	uint64_t answer;

	if (!find_base(KVM_SIGNATURE))
		return false;
	if (has_word("hyperv"))
		report("hyperv", write_msr(MSR_HYPERV_GUEST_OS_ID, 1));
	calls_kvm = true;
	outlasts_outages = has_word("outages");
	answer = answer_of_kvm(PVFLUSH_KVM_PROBE);
	if (!PVFLUSH_KVM_IS_ANSWER(answer))
		return false;
	hypercall_features = PVFLUSH_KVM_FEATURES(answer);
	if (PVFLUSH_KVM_STATUS(answer) != PVFLUSH_STATUS_OK)
		fail("refused", PVFLUSH_KVM_STATUS(answer));
	return true;
}

void find_hypercall(void)
{
	if ((has_word("kvm") || !find_vmm()) && !find_kvm())
		fail("no_hypercall", 1);
	report("features", hypercall_features);

	batches = option("batches", BATCHES);
	for (uint64_t i = 0; i < MAX_CPUS * PAGE / LARGE_PAGE; i++)
		batch_level2[i] = (batches + i * LARGE_PAGE) | PTE_LARGE | PTE_USER_WRITABLE;
}

struct pvflush_batch *batch_of(const struct cpu *cpu)
{
	return (struct pvflush_batch *)BATCH_WINDOW + cpu->apic_id;
}

struct pvflush_batch *begin_batch(const struct cpu *cpu, const struct cpu *left_out)
{
	struct pvflush_batch *batch = batch_of(cpu);

	pvflush_batch_init(batch);
	for (uint32_t rank = 0; rank < cpu_count; rank++)
		if (cpus[rank] != left_out)
			pvflush_batch_add_vcpu(batch, cpus[rank]->apic_id);
	return batch;
}

enum pvflush_status submit_address(const struct cpu *cpu, uint64_t address)
{
	uint64_t answer;

	if (!calls_kvm) {
		batch_of(cpu)->status = PVFLUSH_STATUS_PENDING;
		return write_msr(hypercall_msr, address) ? batch_of(cpu)->status :
							   PVFLUSH_STATUS_BAD_ADDRESS;
	}
	answer = answer_of_kvm(address);
	return PVFLUSH_KVM_IS_ANSWER(answer) ? PVFLUSH_KVM_STATUS(answer) : PVFLUSH_STATUS_PENDING;
}

enum pvflush_status submit(const struct cpu *cpu)
{
	return submit_address(cpu, batches + (uint64_t)cpu->apic_id * PAGE);
}

void submit_or_fail(const struct cpu *cpu)
{
	enum pvflush_status status = submit(cpu);

	if (status != PVFLUSH_STATUS_OK)
		fail("unexpected_status", status);
}
