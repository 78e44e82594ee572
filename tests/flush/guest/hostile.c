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
static enum pvflush_status submit_op(const struct cpu *cpu, uint32_t type, uint64_t start,
				     uint64_t length)
{
	struct pvflush_batch *batch = good_batch(cpu);

	batch->ops[batch->op_count++] =
		(struct pvflush_op){ .type = type, .start = start, .length = length };
	return submit(cpu);
}

/* Where extents are not served, the server need not look for their faults. */
static void expect_bad_extent(const char *name, enum pvflush_status status,
			      enum pvflush_status fault)
{
	bool may_be_unsupported = !(hypercall_features & PVFLUSH_FEATURE_POPULATE);

	expect(name, status,
	       may_be_unsupported && status == PVFLUSH_STATUS_UNSUPPORTED ? status : fault);
}

/* Checks each status. tests/flush/unit/decode.c has the full list of mistakes. */
void malformed_scenario(struct cpu *cpu)
{
	if (cpu->rank)
		return;
	good_batch(cpu)->version = UINT32_MAX;
	expect("version", submit(cpu), PVFLUSH_STATUS_BAD_VERSION);
	good_batch(cpu)->reserved[5] = 1;
	expect("reserved", submit(cpu), PVFLUSH_STATUS_BAD_RESERVED);
	good_batch(cpu)->op_count = UINT32_MAX;
	expect("op_count", submit(cpu), PVFLUSH_STATUS_BAD_OP_COUNT);
	pvflush_batch_add_vcpu(good_batch(cpu), cpus[cpu_count - 1]->apic_id + 1);
	expect("absent_vcpu", submit(cpu), PVFLUSH_STATUS_BAD_VCPU_SET);
	expect("op_type", submit_op(cpu, 99, 0, 0), PVFLUSH_STATUS_BAD_OP_TYPE);
	expect("wrapping_range",
	       submit_op(cpu, PVFLUSH_OP_FLUSH_RANGE, UINT64_MAX - PAGE, 2 * PAGE),
	       PVFLUSH_STATUS_BAD_RANGE);
	expect_bad_extent("unaligned_extent", submit_op(cpu, PVFLUSH_OP_POPULATE, FRAMES + 1, PAGE),
			  PVFLUSH_STATUS_UNALIGNED_EXTENT);
	expect_bad_extent("extent_not_ram", submit_op(cpu, PVFLUSH_OP_POPULATE, NOT_RAM, PAGE),
			  PVFLUSH_STATUS_EXTENT_NOT_RAM);
	if (!calls_kvm)
		expect("stop_op", batch_of(cpu)->stop_op, 1);

	expect("unaligned_batch", submit_address(cpu, BATCHES + 8), PVFLUSH_STATUS_BAD_ADDRESS);
	expect("batch_not_ram", submit_address(cpu, NOT_RAM), PVFLUSH_STATUS_BAD_ADDRESS);
	expect("batch_at_top", submit_address(cpu, UINT64_MAX - PAGE + 1),
	       PVFLUSH_STATUS_BAD_ADDRESS);
	pvflush_batch_add_reset(good_batch(cpu));
	expect("good", submit(cpu), PVFLUSH_STATUS_OK);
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
