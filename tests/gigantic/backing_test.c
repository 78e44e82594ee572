// SPDX-License-Identifier: GPL-2.0-only
/* Populate and discard, from a guest's batch to real host memory. */
#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/abi/batch_builder.h"
#include "shared/lib/size.h"
#include "vmm/base/memory.h"
#include "vmm/flush/backing.h"
#include "vmm/flush/decode.h"

#define PAGE	    (4 * KIB)
#define REGION	    (64 * MIB)
#define HIGH	    (4 * GIB)
#define LIVE_DATA   0x5a
#define LONG_ENOUGH (UINT64_C(3600) * 1000000000)

static struct memory memory;
static struct backing backing;
static struct backing_totals totals;
static struct pvflush_batch batch;
static uint8_t *ram;

static void map_ram(int fd)
{
	ram = mmap(NULL, 2 * REGION, PROT_READ | PROT_WRITE,
		   fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	cr_assert_neq(ram, MAP_FAILED);
	/* So that residency can be counted to the page. */
	madvise(ram, 2 * REGION, MADV_NOHUGEPAGE);
	memory = (struct memory){
		.regions = { { 0, REGION, 0, ram }, { HIGH, REGION, REGION, ram + REGION } },
		.region_count = 2,
		.fd = fd,
	};
	backing_init(&backing, &memory, -1, true);
	backing.slice_ns = LONG_ENOUGH;
	pvflush_batch_init(&batch);
}

static void map_private(void)
{
	map_ram(-1);
}

static void map_shared(void)
{
	int fd = memfd_create("ram", 0);

	cr_assert_eq(ftruncate(fd, 2 * REGION), 0);
	map_ram(fd);
}

static void add(enum pvflush_op_type type, uint64_t start, uint64_t length)
{
	batch.ops[batch.op_count++] =
		(struct pvflush_op){ .type = type, .start = start, .length = length };
}

static struct pvflush_reply submit(void)
{
	struct decode_limits limits = { .features = backing_features(&backing), .memory = &memory };
	struct pvflush_request request;
	struct vcpu_set targets;
	struct pvflush_reply reply = decode_batch(&batch, &limits, &request, &targets);

	pvflush_batch_init(&batch);
	if (reply.status != PVFLUSH_STATUS_OK)
		return reply;
	return backing_serve(&backing, -1, &request, &totals);
}

static uint64_t resident(uint64_t offset, uint64_t length)
{
	static unsigned char pages[2 * REGION / PAGE];
	uint64_t bytes = 0;

	cr_assert_eq(mincore(ram + offset, length, pages), 0);
	for (uint64_t i = 0; i < length / PAGE; i++)
		bytes += (pages[i] & 1) * PAGE;
	return bytes;
}

static bool holds(uint64_t offset, uint64_t length, uint8_t value)
{
	return ram[offset] == value && !memcmp(ram + offset, ram + offset + 1, length - 1);
}

Test(backing, populate_backs_its_extents_and_no_more, .init = map_private)
{
	add(PVFLUSH_OP_POPULATE, MIB + PAGE, 5 * MIB);
	add(PVFLUSH_OP_POPULATE, HIGH + REGION - PAGE, PAGE);
	cr_assert_eq(submit().status, PVFLUSH_STATUS_OK);

	cr_expect_eq(resident(MIB + PAGE, 5 * MIB), 5 * MIB);
	cr_expect_eq(resident(2 * REGION - PAGE, PAGE), PAGE);
	cr_expect_eq(resident(0, 2 * REGION), 5 * MIB + PAGE);
	cr_expect_eq(totals.populated, 5 * MIB + PAGE);
}

Test(backing, populate_keeps_data, .init = map_private)
{
	memset(ram, LIVE_DATA, 3 * MIB);
	add(PVFLUSH_OP_POPULATE, 0, 4 * MIB);
	cr_assert_eq(submit().status, PVFLUSH_STATUS_OK);
	cr_expect(holds(0, 3 * MIB, LIVE_DATA));
}

static void discard_the_middle(void)
{
	const uint64_t length = REGION - 2 * PAGE;

	memset(ram, LIVE_DATA, 2 * REGION);
	add(PVFLUSH_OP_DISCARD, HIGH + PAGE, length);
	cr_assert_eq(submit().status, PVFLUSH_STATUS_OK);

	cr_expect_eq(resident(0, 2 * REGION), 2 * REGION - length);
	cr_expect_eq(totals.discarded, length);
	cr_expect(holds(0, REGION + PAGE, LIVE_DATA));
	cr_expect(holds(2 * REGION - PAGE, PAGE, LIVE_DATA));
}

Test(backing, discard_frees_its_extent_and_no_more, .init = map_private)
{
	discard_the_middle();
	cr_expect(holds(REGION + PAGE, REGION - 2 * PAGE, 0));
}

Test(backing, discard_punches_a_hole_in_shared_ram, .init = map_shared)
{
	struct stat file;

	discard_the_middle();
	cr_assert_eq(fstat(memory.fd, &file), 0);
	cr_expect_eq((uint64_t)file.st_blocks * 512, REGION + 2 * PAGE);
}

Test(backing, extents_are_served_in_order, .init = map_private)
{
	add(PVFLUSH_OP_POPULATE, 0, 4 * MIB);
	add(PVFLUSH_OP_DISCARD, 0, 3 * MIB);
	add(PVFLUSH_OP_POPULATE, 0, MIB);
	cr_assert_eq(submit().status, PVFLUSH_STATUS_OK);
	cr_expect_eq(resident(0, REGION), 2 * MIB);
}

Test(backing, discard_needs_reclaim, .init = map_private)
{
	backing.reclaim = false;
	memset(ram, LIVE_DATA, PAGE);
	add(PVFLUSH_OP_DISCARD, 0, PAGE);
	cr_expect_eq(submit().status, PVFLUSH_STATUS_UNSUPPORTED);
	cr_expect(holds(0, PAGE, LIVE_DATA));
}

Test(backing, a_bad_extent_stops_the_whole_batch, .init = map_private)
{
	static const struct {
		uint64_t start, length;
		enum pvflush_status status;
	} cases[] = {
		{ PAGE + 1, PAGE, PVFLUSH_STATUS_UNALIGNED_EXTENT },
		{ PAGE, PAGE - 1, PVFLUSH_STATUS_UNALIGNED_EXTENT },
		{ PAGE, 0, PVFLUSH_STATUS_BAD_RANGE },
		{ 2 * PAGE, -PAGE, PVFLUSH_STATUS_BAD_RANGE },
		{ REGION - PAGE, 2 * PAGE, PVFLUSH_STATUS_EXTENT_NOT_RAM },
		{ HIGH - PAGE, 2 * PAGE, PVFLUSH_STATUS_EXTENT_NOT_RAM },
		{ 0, HIGH + PAGE, PVFLUSH_STATUS_EXTENT_NOT_RAM },
		{ HIGH + REGION, PAGE, PVFLUSH_STATUS_EXTENT_NOT_RAM },
	};

	memset(ram, LIVE_DATA, 4 * PAGE);
	for (size_t i = 0; i < 2 * sizeof(cases) / sizeof(cases[0]); i++) {
		struct pvflush_reply reply;

		add(PVFLUSH_OP_DISCARD, 0, PAGE);
		add(PVFLUSH_OP_POPULATE, HIGH, PAGE);
		add(i % 2 ? PVFLUSH_OP_DISCARD : PVFLUSH_OP_POPULATE, cases[i / 2].start,
		    cases[i / 2].length);
		reply = submit();
		cr_expect_eq(reply.status, cases[i / 2].status, "case %zu", i);
		cr_expect_eq(reply.stop_op, 2);
	}
	cr_expect(holds(0, 4 * PAGE, LIVE_DATA));
	cr_expect_eq(resident(0, 2 * REGION), 4 * PAGE);
}

Test(backing, a_call_ends_with_its_slice_and_can_be_resumed, .init = map_private)
{
	uint64_t done = 0;
	unsigned int calls = 0;
	struct pvflush_reply reply;

	backing.slice_ns = 0;
	do {
		add(PVFLUSH_OP_POPULATE, MIB + done, 8 * MIB - done);
		reply = submit();
		done += reply.stop_offset;
		cr_assert_leq(++calls, 5);
		if (reply.status == PVFLUSH_STATUS_AGAIN)
			cr_assert_eq(resident(0, REGION), done);
	} while (reply.status == PVFLUSH_STATUS_AGAIN);

	cr_expect_eq(reply.status, PVFLUSH_STATUS_OK);
	cr_expect_eq(calls, 5);
	cr_expect_eq(resident(MIB, 8 * MIB), 8 * MIB);
}

static void expect_stop_at_6_mib(enum pvflush_status status)
{
	struct pvflush_reply reply;

	add(PVFLUSH_OP_POPULATE, 0, PAGE);
	add(PVFLUSH_OP_POPULATE, HIGH, 8 * MIB);
	add(PVFLUSH_OP_POPULATE, 2 * MIB, PAGE);
	reply = submit();

	cr_expect_eq(reply.status, status);
	cr_expect_eq(reply.stop_op, 1);
	cr_expect_eq(reply.stop_offset, 6 * MIB);
	cr_expect_eq(resident(0, REGION + 6 * MIB), PAGE + 6 * MIB);
	cr_expect_eq(totals.populated, PAGE + 6 * MIB);
}

/* madvise() gives ENOMEM for a hole as it does for want of memory. */
Test(backing, populate_reports_where_memory_ran_out, .init = map_private)
{
	munmap(ram + REGION + 6 * MIB, 2 * MIB);
	expect_stop_at_6_mib(PVFLUSH_STATUS_NO_MEMORY);
}

Test(backing, populate_reports_where_the_host_failed, .init = map_shared)
{
	cr_assert_eq(ftruncate(memory.fd, REGION + 6 * MIB), 0);
	expect_stop_at_6_mib(PVFLUSH_STATUS_HOST_ERROR);
}
