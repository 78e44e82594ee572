// SPDX-License-Identifier: GPL-2.0-only
/* Starting and waking CPUs. */
#include "tests/flush/guest/guest.h"

#define ICR_INIT	 0x4500
#define ICR_STARTUP	 (0x4600 | TRAMPOLINE / PAGE)
#define ICR_ALL_BUT_SELF 0xc0000
#define LVT_MASKED	 0x10000
#define SVR_ENABLED	 0x1ff

/* A prime, so that the exits come at every place in a loop. */
#define SPINS_PER_EXIT 10007

#define GENU 0x756e6547 /* the start of "GenuineIntel" */

#define VECTOR_BAD_OPCODE 6
#define VECTOR_PROTECTION 13

extern const uint8_t trampoline[], trampoline_end[];
extern const uint8_t on_bad_opcode[], on_protection_fault[], on_wake[];
extern uint64_t identity_level2[512];
_Noreturn void enter_ring3(struct cpu *cpu, void (*function)(struct cpu *cpu));

struct cpu *cpus[MAX_CPUS];
uint32_t cpu_count;
bool is_intel;

static uint64_t idt[WAKE_VECTOR + 1][2];
static struct cpu *_Atomic by_apic_id[MAX_CPUS];
static _Atomic uint32_t arrived;
static atomic_bool all_ranked;
static void (*cpu_main)(struct cpu *cpu);

/* Bochs cannot preempt a guest that masks interrupts, so a loop has to exit now and then. */
void spin_once(struct cpu *cpu)
{
	uint32_t registers[4];

	if (++cpu->spins % SPINS_PER_EXIT == 0)
		read_cpuid(0, registers);
}

static void send_ipi(const struct cpu *cpu, uint32_t command)
{
	write_msr(MSR_X2APIC_ICR, (uint64_t)cpu->apic_id << 32 | command);
}

void wake(const struct cpu *cpu)
{
	send_ipi(cpu, WAKE_VECTOR);
}

void wake_others(void)
{
	write_msr(MSR_X2APIC_ICR, ICR_ALL_BUT_SELF | WAKE_VECTOR);
}

void restart(const struct cpu *cpu)
{
	send_ipi(cpu, ICR_INIT);
	send_ipi(cpu, ICR_STARTUP);
}

void set_steal_time(const struct cpu *cpu, bool on)
{
	write_msr(MSR_STEAL_TIME, on ? (uintptr_t)cpu->steal_time[cpu->steal_time_in_use] | 1 : 0);
}

uint32_t random_below(struct cpu *cpu, uint32_t limit)
{
	cpu->random = cpu->random * 6364136223846793005ULL + 2 * cpu->apic_id + 1;
	return (uint32_t)(cpu->random >> 33) % limit;
}

/* The IPIs are broadcast, so they would also reach a hidden vCPU that wrongly listened. */
void start_other_cpus(void)
{
	volatile uint8_t *target = (volatile uint8_t *)TRAMPOLINE;
	uint32_t rank = 0;

	for (uintptr_t i = 0; i < (uintptr_t)trampoline_end - (uintptr_t)trampoline; i++)
		target[i] = trampoline[i];
	write_msr(MSR_X2APIC_ICR, ICR_ALL_BUT_SELF | ICR_INIT);
	write_msr(MSR_X2APIC_ICR, ICR_ALL_BUT_SELF | ICR_STARTUP);
	while (arrived < cpu_count)
		halt_until_interrupt();

	for (uint32_t id = 0; id < MAX_CPUS; id++) {
		if (by_apic_id[id]) {
			by_apic_id[id]->rank = rank;
			cpus[rank++] = by_apic_id[id];
		}
	}
	all_ranked = true;
	wake_others();
}

static void arrive(struct cpu *cpu)
{
	/* Firmware may have left the PIC's timer interrupt on. */
	write_msr(MSR_X2APIC_LINT0, LVT_MASKED);
	write_msr(MSR_X2APIC_SVR, SVR_ENABLED);
	if (!has_word("no_steal_time"))
		set_steal_time(cpu, true);
	if (cpu->boots++) {
		wake(cpus[0]);
		cpu_main(cpu);
	}

	by_apic_id[cpu->apic_id] = cpu;
	if (!cpus[0])
		cpus[0] = cpu;
	if (++arrived == cpu_count)
		wake(cpus[0]);
	while (cpu != cpus[0] && !all_ranked)
		halt_until_interrupt();
	cpu_main(cpu);
}

static void set_idt_entry(int vector, const uint8_t *handler)
{
	uint64_t address = (uintptr_t)handler;

	idt[vector][0] = address >> 16 << 48 | 0x8eULL << 40 | KERNEL_CS << 16 | (address & 0xffff);
}

static void load_descriptors(struct cpu *cpu)
{
	struct table_pointer gdt_pointer = { sizeof(cpu->gdt) - 1, cpu->gdt };
	struct table_pointer idt_pointer = { sizeof(idt) - 1, idt };
	uint64_t tss = (uintptr_t)cpu->tss;

	cpu->tss[1] = (uint32_t)(uintptr_t)cpu + TRAP_STACK_TOP;
	cpu->gdt[KERNEL_CS / 8] = 0x00af9b000000ffff;
	cpu->gdt[KERNEL_DS / 8] = 0x00cf93000000ffff;
	cpu->gdt[USER_DS / 8] = 0x00cff3000000ffff;
	cpu->gdt[USER_CS / 8] = 0x00affb000000ffff;
	cpu->gdt[TSS / 8] =
		tss >> 24 << 56 | 0x89ULL << 40 | (tss & 0xffffff) << 16 | (sizeof(cpu->tss) - 1);
	set_idt_entry(VECTOR_BAD_OPCODE, on_bad_opcode);
	set_idt_entry(VECTOR_PROTECTION, on_protection_fault);
	set_idt_entry(WAKE_VECTOR, on_wake);
	__asm__ volatile("lgdt %0; lidt %1; ltr %w2"
			 :
			 : "m"(gdt_pointer), "m"(idt_pointer), "r"(TSS)
			 : "memory");
}

static void load_page_tables(struct cpu *cpu)
{
	cpu->level4[0] = (uintptr_t)cpu->level3 | PTE_USER_WRITABLE;
	cpu->level3[0] = (uintptr_t)identity_level2 | PTE_USER_WRITABLE;
	cpu->level3[PROBE_WINDOW >> 30] = (uintptr_t)cpu->probe_level2 | PTE_USER_WRITABLE;
	cpu->level3[BATCH_WINDOW >> 30] = (uintptr_t)batch_level2 | PTE_USER_WRITABLE;
	cpu->probe_level2[0] = (uintptr_t)cpu->probe_ptes | PTE_USER_WRITABLE;
	__asm__ volatile("mov %0, %%cr3" : : "r"(cpu->level4) : "memory");
}

static void first_steps(struct cpu *cpu)
{
	if (!cpus[0]) {
		uint32_t vendor[4];

		read_cpuid(0, vendor);
		is_intel = vendor[1] == GENU;
		read_command_line();
		cpu_count = (uint32_t)option("cpus", 1);
	}
	arrive(cpu);
}

void cpu_start(struct cpu *cpu, uint32_t apic_id, void (*run)(struct cpu *cpu))
{
	cpu_main = run;
	cpu->apic_id = apic_id;
	load_descriptors(cpu);
	load_page_tables(cpu);
	enter_ring3(cpu, first_steps);
}
