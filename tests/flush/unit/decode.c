// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <stddef.h>
#include <string.h>

#include "shared/abi/batch_builder.h"
#include "tests/flush/unit/fixture.h"

#define PAGE ((uint64_t)PVFLUSH_PAGE_SIZE)

static struct pvflush_batch batch;
static struct pvflush_request request;
static struct vcpu_set targets;

/* Whatever a batch does not use is left as rubbish. */
static void begin(void)
{
	memset(&batch, 0xa5, sizeof(batch));
	pvflush_batch_init(&batch);
	pvflush_batch_add_vcpu(&batch, ID_STRIDE);
	pvflush_batch_add_flush_all(&batch);
}

static struct pvflush_reply decode_with(uint32_t features)
{
	struct decode_limits limits = fixture_limits(features);

	return decode_batch(&batch, &limits, &request, &targets);
}

#define EXPECT_STATUS(change, name)                                                             \
	do {                                                                                    \
		begin();                                                                        \
		(change);                                                                       \
		cr_expect_eq(decode_with(ALL_FEATURES).status, PVFLUSH_STATUS_##name, #change); \
	} while (0)

Test(decode, the_layout_is_the_documented_one)
{
	cr_expect_eq(offsetof(struct pvflush_batch, stop_op), 4);
	cr_expect_eq(offsetof(struct pvflush_batch, stop_offset), 8);
	cr_expect_eq(offsetof(struct pvflush_batch, version), 16);
	cr_expect_eq(offsetof(struct pvflush_batch, op_count), 20);
	cr_expect_eq(offsetof(struct pvflush_batch, first_vcpu), 24);
	cr_expect_eq(offsetof(struct pvflush_batch, set_words), 28);
	cr_expect_eq(offsetof(struct pvflush_batch, vcpus), 80);
	cr_expect_eq(offsetof(struct pvflush_batch, ops), 592);
	cr_expect_eq(sizeof(struct pvflush_op), 24);
}

Test(decode, each_fault_in_the_header_or_the_set_gets_its_status)
{
	EXPECT_STATUS(batch.status = 77, OK);
	EXPECT_STATUS(batch.op_count = 0, OK);
	EXPECT_STATUS(batch.set_words = 0, OK);
	EXPECT_STATUS(batch.version = 0, BAD_VERSION);
	EXPECT_STATUS(batch.version = PVFLUSH_ABI_VERSION + 1, BAD_VERSION);
	EXPECT_STATUS(batch.reserved[0] = 1, BAD_RESERVED);
	EXPECT_STATUS(batch.reserved[5] = 1ULL << 63, BAD_RESERVED);
	EXPECT_STATUS(batch.ops[0].reserved = 1, BAD_RESERVED);
	EXPECT_STATUS(batch.op_count = PVFLUSH_MAX_OPS + 1, BAD_OP_COUNT);
	EXPECT_STATUS(batch.set_words = PVFLUSH_SET_WORDS + 1, BAD_VCPU_SET);
	EXPECT_STATUS(batch.first_vcpu = ID_STRIDE, BAD_VCPU_SET);
	EXPECT_STATUS(batch.vcpus[0] = 2, BAD_VCPU_SET);
	EXPECT_STATUS(batch.first_vcpu = 64 * ID_STRIDE * FIXTURE_VCPUS, BAD_VCPU_SET);
}

Test(decode, an_id_does_not_wrap_to_zero)
{
	begin();
	batch.first_vcpu = UINT32_MAX - 63;
	batch.set_words = 2;
	batch.vcpus[0] = 0;
	batch.vcpus[1] = 1;
	cr_expect_eq(decode_with(ALL_FEATURES).status, PVFLUSH_STATUS_BAD_VCPU_SET);
}

Test(decode, each_fault_in_an_operation_gets_its_status_and_index)
{
#define ROW(type, start, length, status)                                         \
	{                                                                        \
		{ PVFLUSH_OP_##type, 0, start, length }, PVFLUSH_STATUS_##status \
	}
	static const struct {
		struct pvflush_op op;
		enum pvflush_status status;
	} rows[] = {
		{ { .type = 0 }, PVFLUSH_STATUS_BAD_OP_TYPE },
		{ { .type = PVFLUSH_OP_DISCARD + 1 }, PVFLUSH_STATUS_BAD_OP_TYPE },
		ROW(FLUSH_ALL, 1, 0, BAD_RESERVED),
		ROW(RESET, 0, 1, BAD_RESERVED),
		ROW(RESET, 0, 0, OK),
		ROW(FLUSH_RANGE, 1, 1, OK),
		ROW(FLUSH_RANGE, -PAGE, PAGE, OK),
		ROW(FLUSH_RANGE, -PAGE, PAGE + 1, BAD_RANGE),
		ROW(FLUSH_RANGE, PAGE, 0, BAD_RANGE),
		ROW(POPULATE, 0, LOW_RAM_SIZE, OK),
		ROW(DISCARD, HIGH_RAM_START, HIGH_RAM_SIZE, OK),
		ROW(DISCARD, PAGE, 0, BAD_RANGE),
		ROW(DISCARD, 2 * PAGE, -PAGE, BAD_RANGE),
		ROW(POPULATE, 1, PAGE, UNALIGNED_EXTENT),
		ROW(DISCARD, PAGE, PAGE + 1, UNALIGNED_EXTENT),
		ROW(DISCARD, 0, LOW_RAM_SIZE + PAGE, EXTENT_NOT_RAM),
		ROW(POPULATE, LOW_RAM_SIZE, PAGE, EXTENT_NOT_RAM),
		ROW(DISCARD, HIGH_RAM_START - PAGE, 2 * PAGE, EXTENT_NOT_RAM),
		ROW(DISCARD, 0, HIGH_RAM_START + PAGE, EXTENT_NOT_RAM),
		ROW(POPULATE, -PAGE, PAGE, EXTENT_NOT_RAM),
	};

	for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
		struct pvflush_reply reply;

		begin();
		batch.ops[batch.op_count++] = rows[i].op;
		reply = decode_with(ALL_FEATURES);
		cr_expect_eq(reply.status, rows[i].status, "row %zu: %d", i, reply.status);
		cr_expect_eq(reply.stop_op, rows[i].status != PVFLUSH_STATUS_OK, "row %zu", i);
	}
}

Test(decode, each_operation_needs_its_feature)
{
	static const uint32_t features[] = { PVFLUSH_FEATURE_FLUSH, PVFLUSH_FEATURE_POPULATE,
					     PVFLUSH_FEATURE_DISCARD };

	begin();
	pvflush_batch_add_extent(&batch, PVFLUSH_OP_POPULATE, 0, PAGE);
	pvflush_batch_add_extent(&batch, PVFLUSH_OP_DISCARD, 0, PAGE);
	for (uint32_t i = 0; i < 3; i++) {
		struct pvflush_reply reply = decode_with(ALL_FEATURES & ~features[i]);

		cr_expect_eq(reply.status, PVFLUSH_STATUS_UNSUPPORTED);
		cr_expect_eq(reply.stop_op, i);
	}
}

Test(decode, the_last_operation_of_a_full_batch_is_checked)
{
	begin();
	while (pvflush_batch_add_reset(&batch))
		;
	cr_expect_eq(decode_with(ALL_FEATURES).status, PVFLUSH_STATUS_OK);
	cr_expect(request.has_flush && request.has_reset);
	batch.ops[PVFLUSH_MAX_OPS - 1].type = 0;
	cr_expect_eq(decode_with(ALL_FEATURES).stop_op, PVFLUSH_MAX_OPS - 1);
}
