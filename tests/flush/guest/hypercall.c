// SPDX-License-Identifier: GPL-2.0-only
/* Finding and making the hypercall, as docs/hypercall.md describes it. */
#include "tests/flush/guest/guest.h"

#define LARGE_PAGE (512ULL * PAGE)

uint32_t hypercall_msr, hypercall_features;
uint64_t batch_level2[512] __attribute__((aligned(PAGE)));

static uint64_t batches;

static bool has_signature(const uint32_t registers[4])
{
	const char *found = (const char *)&registers[1];

	for (int i = 0; i < 12; i++)
		if (found[i] != PVFLUSH_CPUID_SIGNATURE[i])
			return false;
	return true;
}

void find_hypercall(void)
{
	uint32_t base = PVFLUSH_CPUID_FIRST, registers[4];

	for (;; base += PVFLUSH_CPUID_STRIDE) {
		if (base > PVFLUSH_CPUID_LAST) {
			report("no_hypercall", 1);
			power_off();
		}
		read_cpuid(base, registers);
		if (has_signature(registers))
			break;
	}
	read_cpuid(base + PVFLUSH_CPUID_INFO, registers);
	hypercall_features = registers[1];
	hypercall_msr = registers[2];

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

enum pvflush_status submit(const struct cpu *cpu)
{
	batch_of(cpu)->status = PVFLUSH_STATUS_PENDING;
	write_msr(hypercall_msr, batches + (uint64_t)cpu->apic_id * PAGE);
	return batch_of(cpu)->status;
}

void submit_or_fail(const struct cpu *cpu)
{
	enum pvflush_status status = submit(cpu);

	if (status != PVFLUSH_STATUS_OK) {
		report("unexpected_status", status);
		power_off();
	}
}
