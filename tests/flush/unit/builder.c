// SPDX-License-Identifier: GPL-2.0-only
/* Seeded property tests: whatever is asked of the builder, the decoder finds in the batch. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "shared/abi/batch_builder.h"
#include "tests/flush/unit/fixture.h"

#define PAGE	 ((uint64_t)PVFLUSH_PAGE_SIZE)
#define SEEDS	 2000
#define MAX_ADDS 400

/* Criterion reports every assertion that passes to its runner, which is slow. */
#define REQUIRE(condition)                                               \
	do {                                                             \
		if (!(condition))                                        \
			cr_assert_fail("seed %u: %s", seed, #condition); \
	} while (0)

struct range {
	uint64_t start, end;
};

static struct pvflush_batch batch;
static struct pvflush_request request;
static struct vcpu_set targets;
static unsigned int seed;

static uint64_t below(uint64_t limit)
{
	return ((uint64_t)mrand48() << 32 ^ (uint64_t)lrand48()) % limit;
}

static void begin(void)
{
	srand48(seed);
	memset(&batch, 0xa5, sizeof(batch));
	pvflush_batch_init(&batch);
}

static void decode(void)
{
	struct decode_limits limits = fixture_limits(ALL_FEATURES);

	REQUIRE(decode_batch(&batch, &limits, &request, &targets).status == PVFLUSH_STATUS_OK);
}

/*
 * Most addresses fall where mistakes would: near the previous range, or at the ends of the address
 * space.
 */
static uint64_t some_address(uint64_t near)
{
	switch (below(6)) {
	case 0:
		return below(3 * PAGE);
	case 1:
		return UINT64_MAX - below(3 * PAGE);
	case 2:
		return below(UINT64_MAX);
	case 3:
		return near;
	default:
		return near + below(8 * PAGE) - 2 * PAGE;
	}
}

static bool is_flushed(struct range range)
{
	for (uint32_t i = 0; i < request.batch.op_count; i++) {
		const struct pvflush_op *op = &request.batch.ops[i];

		if (op->type == PVFLUSH_OP_FLUSH_ALL ||
		    (op->type == PVFLUSH_OP_FLUSH_RANGE && op->start <= range.start &&
		     range.end - op->start <= op->length))
			return request.has_flush;
	}
	return range.end <= range.start;
}

static void add_something_else(void)
{
	if (below(2))
		pvflush_batch_add_reset(&batch);
	else
		pvflush_batch_add_extent(&batch, PVFLUSH_OP_POPULATE, below(100) * PAGE, PAGE);
}

Test(builder, what_is_flushed_covers_what_was_asked_for)
{
	unsigned int exact = 0, widened = 0;

	for (seed = 0; seed < SEEDS; seed++) {
		struct range asked[MAX_ADDS], range = { 0 };
		uint64_t count;

		begin();
		count = below(below(2) ? MAX_ADDS : 10) + 1;
		for (uint64_t i = 0; i < count; i++) {
			range.start = some_address(range.end);
			range.end = some_address(range.start);
			asked[i] = range;
			REQUIRE(pvflush_batch_add_flush_range(&batch, range.start, range.end));
			if (!below(8))
				add_something_else();
		}
		decode();
		for (uint64_t i = 0; i < count; i++)
			REQUIRE(is_flushed(asked[i]));
		if (is_flushed((struct range){ 0, UINT64_MAX }))
			widened++;
		else
			exact++;
	}
	/* A builder that always flushed everything would make the property trivial. */
	cr_expect(exact > SEEDS / 10 && widened > SEEDS / 10, "%u, %u", exact, widened);
}

/* A discard that grew would lose data, so the extents must match page for page. */
Test(builder, extents_are_exactly_those_that_were_accepted)
{
	enum {
		PAGES = 64
	};

	for (seed = 0; seed < SEEDS; seed++) {
		int balance[2][PAGES] = { 0 };
		uint64_t next = 0;

		begin();
		for (uint64_t adds = below(MAX_ADDS); adds; adds--) {
			uint64_t first = below(2) ? next % PAGES : below(PAGES), kind = below(2);

			next = first + 1 + below(PAGES - first);
			if (pvflush_batch_add_extent(&batch, PVFLUSH_OP_POPULATE + kind,
						     first * PAGE, (next - first) * PAGE))
				for (uint64_t page = first; page < next; page++)
					balance[kind][page]++;
			if (!below(16))
				pvflush_batch_add_flush_all(&batch);
		}
		decode();
		for (const struct pvflush_op *op = request.batch.ops;
		     op < request.batch.ops + request.batch.op_count; op++)
			for (uint64_t at = op->start; at < op->start + op->length; at += PAGE)
				balance[op->type - PVFLUSH_OP_POPULATE][at / PAGE]--;
		for (int page = 0; page < PAGES; page++)
			REQUIRE(!balance[0][page] && !balance[1][page]);
	}
}

Test(builder, the_set_is_exactly_the_vcpus_that_were_accepted)
{
	for (seed = 0; seed < SEEDS; seed++) {
		struct vcpu_set accepted = { 0 };
		uint32_t window = UINT32_MAX, members = 0;

		begin();
		for (uint64_t adds = below(100); adds; adds--) {
			uint32_t index = (uint32_t)below(FIXTURE_VCPUS), id = index * ID_STRIDE;

			if (window == UINT32_MAX)
				window = id / PVFLUSH_SET_VCPUS;
			REQUIRE(pvflush_batch_add_vcpu(&batch, id) ==
				(id / PVFLUSH_SET_VCPUS == window));
			if (id / PVFLUSH_SET_VCPUS == window)
				vcpu_set_add(&accepted, index);
		}
		decode();
		REQUIRE(!memcmp(&accepted, &targets, sizeof(accepted)));
		for (uint32_t i = vcpu_set_next(&accepted, 0); i < VCPU_SET_CAPACITY;
		     i = vcpu_set_next(&accepted, i + 1), members++)
			REQUIRE(accepted.words[i / 64] >> i % 64 & 1);
		REQUIRE(members == vcpu_set_size(&accepted));
	}
}

Test(builder, a_full_batch_without_a_flush_refuses_and_is_unchanged)
{
	struct pvflush_batch full;

	begin();
	while (pvflush_batch_add_reset(&batch))
		;
	full = batch;
	cr_expect_not(pvflush_batch_add_flush_range(&batch, 0, PAGE));
	cr_expect_not(pvflush_batch_add_flush_all(&batch));
	cr_expect_not(pvflush_batch_add_extent(&batch, PVFLUSH_OP_DISCARD, 0, PAGE));
	cr_expect_arr_eq(&batch, &full, sizeof(full));
}

Test(builder, ranges_that_meet_are_joined)
{
	begin();
	for (uint64_t page = 1; page <= 1000; page++)
		pvflush_batch_add_flush_range(&batch, page * PAGE, (page + 1) * PAGE);
	cr_expect_eq(batch.op_count, 1);
	cr_expect_eq(batch.ops[0].length, 1000 * PAGE);
}
