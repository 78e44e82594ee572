// SPDX-License-Identifier: GPL-2.0-only
/* How the batch checker reads a guest's batch. decode.c tests what the checker accepts. */
#include <criterion/criterion.h>
#include <stddef.h>
#include <string.h>

#include "shared/abi/batch_builder.h"
#include "shared/abi/batch_checker.h"

static struct pvflush_batch batch;
static struct pvflush_request request;
static uint8_t times_read[sizeof(batch)];
static uint32_t unreadable_from = sizeof(batch);

/* As a hostile guest might, this spoils each byte as soon as the checker has read it. */
static bool read_and_spoil(void *context, void *to, uint32_t offset, uint32_t size)
{
	(void)context;
	if (offset + size > unreadable_from)
		return false;
	memcpy(to, (char *)&batch + offset, size);
	memset((char *)&batch + offset, 0xff, size);
	while (size--)
		times_read[offset++]++;
	return true;
}

static uint32_t find_vcpu_64(void *context, const struct pvflush_batch *copy)
{
	(void)context;
	return pvflush_set_has(copy, 64);
}

/* Checks a batch with two words in its set, and one operation. */
static struct pvflush_reply check_small_batch(void)
{
	static const struct pvflush_checker_ops ops = { .read = read_and_spoil,
							.find_targets = find_vcpu_64 };

	pvflush_batch_init(&batch);
	pvflush_batch_add_vcpu(&batch, 64);
	pvflush_batch_add_flush_all(&batch);
	return pvflush_batch_check(&ops, NULL, PVFLUSH_FEATURE_FLUSH, &request);
}

Test(checker, each_byte_in_use_is_read_once_and_no_other_is_read)
{
	uint8_t expected[sizeof(batch)] = { 0 };

	memset(expected, 1, offsetof(struct pvflush_batch, vcpus[2]));
	memset(expected + offsetof(struct pvflush_batch, ops), 1, sizeof(batch.ops[0]));
	cr_assert_eq(check_small_batch().status, PVFLUSH_STATUS_OK);
	cr_expect_arr_eq(times_read, expected, sizeof(expected));
	cr_expect_eq(request.batch.op_count, 1);
	cr_expect_eq(request.batch.ops[0].type, PVFLUSH_OP_FLUSH_ALL);
}

Test(checker, a_failed_read_of_any_part_is_a_host_error)
{
	static const uint32_t parts[] = { 0, offsetof(struct pvflush_batch, vcpus),
					  offsetof(struct pvflush_batch, ops) };

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
		unreadable_from = parts[i];
		cr_expect_eq(check_small_batch().status, PVFLUSH_STATUS_HOST_ERROR, "part %zu", i);
	}
}
