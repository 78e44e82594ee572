// SPDX-License-Identifier: GPL-2.0-only
/* Guests that misuse the hypercall. */
#include <stddef.h>

#include "tests/flush/guest/guest.h"

#define NOT_RAM 0x7f00000000ULL

static struct pvflush_batch *good_batch(const struct cpu *cpu)
{
	struct pvflush_batch *batch = begin_batch(cpu, NULL);

	pvflush_batch_add_flush_all(batch);
	return batch;
}

/* The bad operation follows a good flush, which must not be carried out either. */
static void try_op(const struct cpu *cpu, const char *name, uint32_t type, uint64_t start,
		   uint64_t length)
{
	struct pvflush_batch *batch = good_batch(cpu);

	batch->ops[batch->op_count++] =
		(struct pvflush_op){ .type = type, .start = start, .length = length };
	report(name, submit(cpu));
}

/* Reports each status. tests/flush/unit/decode.c has the full list of mistakes. */
void malformed_scenario(struct cpu *cpu)
{
	if (cpu->rank)
		return;
	good_batch(cpu)->version = PVFLUSH_ABI_VERSION + 1;
	report("version", submit(cpu));
	good_batch(cpu)->reserved[5] = 1;
	report("reserved", submit(cpu));
	good_batch(cpu)->op_count = UINT32_MAX;
	report("op_count", submit(cpu));
	pvflush_batch_add_vcpu(good_batch(cpu), cpu_count);
	report("absent_vcpu", submit(cpu));
	try_op(cpu, "op_type", 99, 0, 0);
	try_op(cpu, "wrapping_range", PVFLUSH_OP_FLUSH_RANGE, UINT64_MAX - PAGE, 2 * PAGE);
	try_op(cpu, "unaligned_extent", PVFLUSH_OP_DISCARD, FRAMES + 1, PAGE);
	try_op(cpu, "extent_not_ram", PVFLUSH_OP_POPULATE, NOT_RAM, PAGE);
	report("stop_op", batch_of(cpu)->stop_op);

	report("unaligned_accepted", write_msr(hypercall_msr, BATCHES + 8));
	report("not_ram_accepted", write_msr(hypercall_msr, NOT_RAM));
	report("top_accepted", write_msr(hypercall_msr, UINT64_MAX - PAGE + 1));
	good_batch(cpu);
	report("good", submit(cpu));
}

/* Makes one field of the batch huge, and then right again. */
static void scribble(struct cpu *cpu, struct pvflush_batch *batch)
{
	volatile uint32_t *const fields[] = {
		&batch->version,
		&batch->op_count,
		&batch->first_vcpu,
		&batch->set_words,
		(uint32_t *)batch->vcpus + 1,
		&batch->ops[0].type,
		&batch->ops[0].reserved,
	};
	volatile uint32_t *field = fields[random_below(cpu, sizeof(fields) / sizeof(fields[0]))];
	uint32_t right = *field;

	for (int i = 0; i < 16; i++, spin_once(cpu))
		*field = UINT32_MAX - 63;
	for (int i = 0; i < 16; i++, spin_once(cpu))
		*field = right;
}

/* The second CPU rewrites the first one's batch, until many calls have gone each way. */
void rewrite_scenario(struct cpu *cpu)
{
	static atomic_bool ready;
	uint64_t wanted = option("calls", 1000), served = 0, refused = 0, other = 0;

	while (cpu->rank == 1)
		if (ready)
			scribble(cpu, batch_of(cpus[0]));
		else
			spin_once(cpu);
	if (cpu->rank)
		return;

	good_batch(cpu);
	ready = true;
	while (served < wanted || refused < wanted) {
		enum pvflush_status status = submit(cpu);

		if (status == PVFLUSH_STATUS_OK)
			served++;
		else if (status >= PVFLUSH_STATUS_BAD_VERSION &&
			 status <= PVFLUSH_STATUS_BAD_VCPU_SET)
			refused++;
		else
			other++;
	}
	report("other_statuses", other);
}

/* Every CPU flushes and resets every CPU, without end. */
void storm_scenario(struct cpu *cpu)
{
	static _Atomic uint32_t storming;

	pvflush_batch_add_reset(good_batch(cpu));
	submit_or_fail(cpu);
	if (++storming == cpu_count)
		report("storming", cpu_count);
	for (;;)
		submit_or_fail(cpu);
}
