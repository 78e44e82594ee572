/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A bare-metal guest for testing the hypercall. Its command line has the name of a scenario, and
 * options of the form NAME=NUMBER. It prints its results as lines of that form.
 *
 * Scenarios run in ring 3: a KVM without hardware support emulates ring 0, and there no read would
 * ever be stale.
 */
#ifndef PVFLUSH_TESTS_FLUSH_GUEST_GUEST_H
#define PVFLUSH_TESTS_FLUSH_GUEST_GUEST_H

#include <stdatomic.h>

#include "shared/abi/batch_builder.h"
#include "tests/flush/guest/layout.h"

#define PTE_USER_WRITABLE 0x67ULL /* also present, accessed and dirty */
#define PTE_LARGE	  0x80ULL
#define PTE_GLOBAL	  0x100ULL

typedef uint64_t ring0_fn(uint64_t a, uint64_t b);

struct table_pointer {
	uint16_t limit;
	const void *base;
} __attribute__((packed));

struct cpu {
	/*
	 * No other CPU walks these tables, so no other CPU's flush can repair their shadow pages.
	 */
	uint64_t level4[512], level3[512], probe_level2[512];
	volatile uint64_t probe_ptes[512];

	uint8_t steal_time[2][64];
	uint64_t gdt[7];
	uint32_t tss[26];
	uint32_t apic_id;
	uint32_t rank; /* the index in cpus[] */
	uint32_t steal_time_in_use;
	uint32_t spins;
	uint64_t random;
	_Atomic uint32_t boots;
};

/* The CPUs, by rising APIC id. The first is the one that boots. */
extern struct cpu *cpus[MAX_CPUS];
extern uint32_t cpu_count;
extern bool is_intel;

/* cpu.c */
void spin_once(struct cpu *cpu);
void wake(const struct cpu *cpu);
void wake_others(void);
void set_steal_time(const struct cpu *cpu, bool on);
/* INIT and SIPI. The CPU enters its scenario again, and then wakes the first CPU. */
void restart(const struct cpu *cpu);
uint32_t random_below(struct cpu *cpu, uint32_t limit);
void start_other_cpus(void);
/* Sets up the calling CPU, and calls @run in ring 3. @run must not return. */
_Noreturn void cpu_start(struct cpu *cpu, uint32_t apic_id, void (*run)(struct cpu *cpu));

/* main.c: entry.S calls this on every CPU, in ring 0. */
_Noreturn void guest_main(struct cpu *cpu, uint32_t apic_id);

/* io.c */
void halt_until_interrupt(void);
_Noreturn void halt_for_good(void);
bool write_msr(uint32_t index, uint64_t value); /* false after #GP */
void read_cpuid(uint32_t leaf, uint32_t registers[4]);
uint64_t read_msr(uint32_t index); /* in ring 0 */
uint32_t read_port(uint16_t port);
void read_command_line(void);
bool has_word(const char *word);
uint64_t option(const char *name, uint64_t otherwise);
void report(const char *name, uint64_t value);
/* Reports @value, and ends the run with the verdict "fail" unless it is @expected. */
void expect(const char *name, uint64_t value, uint64_t expected);
_Noreturn void fail(const char *name, uint64_t value);
_Noreturn void end_with_verdict(const char *verdict);
_Noreturn void power_off(void);

/* hypercall.c */
extern uint32_t hypercall_features;
extern bool calls_kvm;
extern _Atomic uint32_t outages;
extern uint64_t batch_level2[512];
void find_hypercall(void);
struct pvflush_batch *batch_of(const struct cpu *cpu);
/* An empty batch whose set is every CPU but @left_out, which may be NULL. */
struct pvflush_batch *begin_batch(const struct cpu *cpu, const struct cpu *left_out);
/* The status is PENDING if nothing answered, and BAD_ADDRESS after a #GP. */
enum pvflush_status submit_address(const struct cpu *cpu, uint64_t address);
enum pvflush_status submit(const struct cpu *cpu);
/* Ends the run unless the status is OK. */
void submit_or_fail(const struct cpu *cpu);
/* These two run in the caller's ring, and return RAX. */
uint64_t vmcall(uint64_t rax, uint64_t rbx, uint64_t rcx);
uint64_t call_kvm(uint64_t rbx, uint64_t rcx);

/* nested.c: one CPU can run a nested guest, which spins until another CPU clears this flag. */
extern atomic_bool nested_guest_spins;
void nested_set_up(const struct cpu *cpu);
void run_nested_guest(void);

/* Scenarios. The first CPU runs the set-up before any other has started. */
void stale_set_up(void);
void stale_scenario(struct cpu *cpu);
/* Whether, in the rounds without a flush, a spinning CPU read stale data. */
bool control_was_stale(void);
uint64_t stale_reads(void);
void kvm_guards_scenario(struct cpu *cpu);
void kvm_cost_scenario(struct cpu *cpu);
void nested_call_scenario(struct cpu *cpu);
void idle_scenario(struct cpu *cpu);
void malformed_scenario(struct cpu *cpu);
void rewrite_scenario(struct cpu *cpu);
void storm_scenario(struct cpu *cpu);

/* entry.S */
ring0_fn guarded_wrmsr;
uint64_t in_ring0(uint64_t a, uint64_t b, ring0_fn *function);

#endif
