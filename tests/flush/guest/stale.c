// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stale-read test. Each writer owns some global pages, the probes. Round after
 * round it points them at another frame in every CPU's page tables, flushes, and
 * has every CPU read them. Only a probe's first read after a remapping counts.
 *
 *   writers=N   the first N CPUs are writers, and call at the same time
 *   spinners=N  the last N CPUs never halt; the others halt whenever they can
 *   rounds=N    for each writer
 *   control=N   the rounds that follow, which leave the flush out; their stale reads are counted apart
 *   nested      the last CPU, which must spin, is running a nested guest during each flush
 *   pages=N     probes for each writer, up to 512 in all
 *   omit=RANK   this CPU is in no flush's set; its stale reads are counted apart
 *   replug      CPU 1 goes off line and comes back, as Linux does it
 *   kexec       CPU 1 is restarted without warning, and then the engine is reset
 *   no_reset    leaves that reset out
 *   port_io     the first CPU ends by using a port from ring 3
 */
#include <stddef.h>

#include "tests/flush/guest/guest.h"

#define MAX_WRITERS	  16
#define ROUNDS_PER_REBOOT 8

struct writer {
	_Atomic uint32_t round; /* the last whose flush has returned */
	_Atomic uint32_t first_control_round;
	_Atomic uint32_t unanswered; /* CPUs that have yet to read that round's probes */
	uint32_t answered[MAX_CPUS];
};

static struct writer writers[MAX_WRITERS];
static uint32_t writer_count, spinner_count, rounds, control_rounds, pages, omitted;
static uint32_t wanted_outages;
static bool is_nested;
static _Atomic uint32_t unprepared, writers_done;
static _Atomic uint64_t reads, stale, stale_spinning, stale_halted, stale_omitted;
static _Atomic uint64_t control_spinning, control_halted;
static atomic_bool go_offline;

void stale_set_up(void)
{
	writer_count = (uint32_t)option("writers", 1);
	spinner_count = (uint32_t)option("spinners", 1);
	rounds = (uint32_t)option("rounds", 100);
	control_rounds = (uint32_t)option("control", has_word("verdict") ? 20 : 0);
	wanted_outages = (uint32_t)option("outages", 0);
	is_nested = has_word("nested");
	pages = (uint32_t)option("pages", 1);
	omitted = (uint32_t)option("omit", MAX_CPUS);
	unprepared = cpu_count;
	for (uint32_t frame = 0; frame < FRAME_COUNT; frame++)
		*(uint32_t *)(uintptr_t)(FRAMES + frame * PAGE) = frame;
}

static const volatile uint32_t *probe(uint32_t writer, uint32_t page)
{
	return (const uint32_t *)(uintptr_t)(PROBE_WINDOW + (writer * pages + page) * PAGE);
}

static uint32_t frame_for(uint32_t round, uint32_t page)
{
	return (round + page) % FRAME_COUNT;
}

static void map_probes(struct cpu *cpu, uint32_t writer, uint32_t round)
{
	for (uint32_t page = 0; page < pages; page++)
		cpu->probe_ptes[writer * pages + page] =
			(FRAMES + frame_for(round, page) * PAGE) | PTE_GLOBAL | PTE_USER_WRITABLE;
}

static bool spins(const struct cpu *cpu)
{
	return cpu->rank >= cpu_count - spinner_count;
}

static uint32_t count_stale(uint32_t writer, uint32_t round)
{
	uint32_t count = 0;

	for (uint32_t page = 0; page < pages; page++)
		count += *probe(writer, page) != frame_for(round, page);
	return count;
}

static void answer(const struct cpu *cpu, uint32_t index)
{
	struct writer *writer = &writers[index];
	uint32_t round = writer->round, count;

	if (writer->answered[cpu->rank] == round) {
		/* This read is not checked. It refills the TLB while the writer is at work. */
		(void)*probe(index, 0);
		return;
	}
	count = count_stale(index, round);
	if (writer->first_control_round && round >= writer->first_control_round) {
		if (cpu->rank >= writer_count)
			*(spins(cpu) ? &control_spinning : &control_halted) += count;
	} else if (cpu->rank == omitted) {
		stale_omitted += count;
	} else {
		reads += pages;
		stale += count;
		if (cpu->rank >= writer_count)
			*(spins(cpu) ? &stale_spinning : &stale_halted) += count;
	}
	writer->answered[cpu->rank] = round;
	if (!--writer->unanswered)
		wake(cpus[index]);
}

static void flush(const struct cpu *cpu, const struct cpu *left_out)
{
	pvflush_batch_add_flush_range(begin_batch(cpu, left_out), (uintptr_t)probe(cpu->rank, 0),
				      (uintptr_t)probe(cpu->rank + 1, 0));
	submit_or_fail(cpu);
}

static void restart_and_wait(const struct cpu *target)
{
	uint32_t boots = target->boots;

	restart(target);
	while (target->boots == boots)
		halt_until_interrupt();
}

static void replug(const struct cpu *cpu, const struct cpu *target)
{
	flush(cpu, NULL);
	go_offline = true;
	wake(target);
	while (go_offline)
		halt_until_interrupt();
	flush(cpu, target);
	restart_and_wait(target);
}

/* The new "kernel" keeps steal time elsewhere, so the old version never moves again. */
static void kexec(const struct cpu *cpu, struct cpu *target)
{
	/* This many flushes are sure to find the target halted, and to leave it armed. */
	for (int i = 0; i < 50; i++)
		flush(cpu, NULL);
	target->steal_time_in_use = !target->steal_time_in_use;
	restart_and_wait(target);
	if (!has_word("no_reset")) {
		pvflush_batch_add_reset(begin_batch(cpu, NULL));
		submit_or_fail(cpu);
	}
}

static void remap(const struct cpu *cpu, uint32_t round)
{
	for (uint32_t rank = 0; rank < cpu_count; rank++)
		map_probes(cpus[rank], cpu->rank, round);
}

static void remap_and_flush(struct cpu *cpu, uint32_t round)
{
	const struct cpu *left_out = omitted < cpu_count ? cpus[omitted] : NULL;

	if (round % ROUNDS_PER_REBOOT == 0 && has_word("replug"))
		replug(cpu, cpus[1]);
	if (round % ROUNDS_PER_REBOOT == 0 && has_word("kexec"))
		kexec(cpu, cpus[1]);

	/*
	 * Vary whether the flush after the remapping meets CPUs that have run, are armed, or are
	 * waking.
	 */
	if (random_below(cpu, 2)) {
		flush(cpu, left_out);
		if (random_below(cpu, 2))
			wake_others();
	}
	remap(cpu, round);
	flush(cpu, left_out);
}

/* Returns false if the writer has played all its rounds. */
static bool play_round(struct cpu *cpu)
{
	struct writer *writer = &writers[cpu->rank];
	uint32_t round = writer->round + 1;

	if (!writer->first_control_round && round > rounds && outages >= wanted_outages)
		writer->first_control_round = round;
	if (writer->first_control_round && round == writer->first_control_round + control_rounds)
		return false;

	while (is_nested && !nested_guest_spins)
		spin_once(cpu);
	if (writer->first_control_round)
		remap(cpu, round);
	else
		remap_and_flush(cpu, round);

	writer->unanswered = cpu_count;
	writer->round = round;
	nested_guest_spins = false;
	wake_others();
	return true;
}

static void wait_for_work(struct cpu *cpu)
{
	if (is_nested && cpu->rank == cpu_count - 1)
		run_nested_guest();
	else if (spins(cpu))
		spin_once(cpu);
	else
		halt_until_interrupt();
}

static void prepare(struct cpu *cpu)
{
	for (uint32_t writer = 0; writer < writer_count; writer++) {
		map_probes(cpu, writer, 0);
		count_stale(writer, 0);
	}
	if (is_nested && cpu->rank == cpu_count - 1)
		nested_set_up(cpu);
	if (!--unprepared)
		wake_others();
	while (unprepared)
		halt_until_interrupt();
}

static void obey_offline_request(const struct cpu *cpu)
{
	if (cpu->rank != 1 || !go_offline)
		return;
	set_steal_time(cpu, false);
	go_offline = false;
	wake(cpus[0]);
	halt_for_good();
}

void stale_scenario(struct cpu *cpu)
{
	bool writing = cpu->rank < writer_count;

	if (cpu->boots == 1)
		prepare(cpu);
	while (cpu->rank || writers_done < writer_count) {
		for (uint32_t writer = 0; writer < writer_count; writer++)
			answer(cpu, writer);
		obey_offline_request(cpu);

		if (!writing || writers[cpu->rank].unanswered) {
			wait_for_work(cpu);
		} else if (!play_round(cpu)) {
			writing = false;
			writers_done++;
			wake(cpus[0]);
		}
	}
	/* The TSS's bitmap starts at offset 0, which leaves this port's bit clear. */
	if (has_word("port_io"))
		__asm__ volatile("outb %al, $0x80");
	report("reads", reads);
	report("stale", stale);
	report("stale_spinning", stale_spinning);
	report("stale_halted", stale_halted);
	report("stale_omitted", stale_omitted);
	report("control_spinning", control_spinning);
	report("control_halted", control_halted);
	report("boots", cpus[1]->boots);
	report("outages", outages);
}

uint64_t stale_reads(void)
{
	return stale;
}

bool control_was_stale(void)
{
	return control_spinning;
}
