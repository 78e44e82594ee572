// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>

#include "tests/vmm/ring.h"

#define NEXT  VRING_DESC_F_NEXT
#define WRITE VRING_DESC_F_WRITE

static struct memory memory;
static struct virtqueue queue;
static struct chain chain;

static void set_up(void)
{
	ram_create(&memory);
	cr_assert(virtqueue_enable(&queue, &ring_layout, &memory));
}

static void tear_down(void)
{
	ram_destroy(&memory);
}

TestSuite(queue, .init = set_up, .fini = tear_down);

Test(queue, bad_layouts_are_refused)
{
	static const struct virtqueue_layout layouts[] = {
		{ 0, 0, 0x100, 0x200 },
		{ 6, 0, 0x100, 0x200 },
		{ 512, 0, 0x100, 0x200 },
		{ 0x10008, 0, 0x100, 0x200 },
		{ 8, 8, 0x100, 0x200 },
		{ 8, 0, 0x101, 0x200 },
		{ 8, 0, 0x100, 0x202 },
		{ 8, RAM_SIZE - 112, 0x100, 0x200 },
		{ 8, 0, RAM_SIZE - 20, 0x200 },
		{ 8, 0, 0x100, RAM_SIZE - 68 },
		{ 8, UINT64_MAX - 15, 0x100, 0x200 },
	};

	for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
		cr_expect_not(virtqueue_enable(&queue, &layouts[i], &memory), "layout %zu", i);
		cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_EMPTY);
	}
}

Test(queue, bad_chains_are_refused)
{
	static const struct vring_desc chains[][2] = {
		{ { RAM_SIZE - 1, 2, 0, 0 } },
		{ { RAM_SIZE, 1, 0, 0 } },
		{ { HIGH_RAM - 1, 2, 0, 0 } },
		{ { UINT64_MAX, 2, 0, 0 } },
		{ { 0, UINT32_MAX, 0, 0 } },
		{ { 0, 16, VRING_DESC_F_INDIRECT, 0 } },
		{ { 0, 1, NEXT, RING_SIZE } },
		{ { 0, 1, NEXT, 0 } },
		{ { 0, 0, NEXT, 1 }, { 0, 0, NEXT, 0 } },
		{ { 0, 1, WRITE | NEXT, 1 }, { 0, 1, 0, 0 } },
	};

	for (size_t i = 0; i < sizeof(chains) / sizeof(chains[0]); i++) {
		queue.available->idx = 0;
		ring_submit(&queue, chains[i], 2);
		cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_BROKEN, "chain %zu", i);
	}
}

Test(queue, bad_indexes_are_refused)
{
	queue.available->idx = RING_SIZE + 1;
	cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_BROKEN);
	queue.available->idx = RING_SIZE;
	cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_CHAIN);
	queue.available->ring[0] = RING_SIZE;
	cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_BROKEN);
}

Test(queue, pieces_make_two_spans)
{
	static const struct vring_desc pieces[] = {
		{ RAM_SIZE - 2, 2, NEXT, 1 },	   { 0, 0, NEXT, 2 },
		{ HIGH_RAM, 3, NEXT, 3 },	   { RING_BUFFERS, 1, WRITE | NEXT, 4 },
		{ RING_BUFFERS + 2, 2, WRITE, 0 },
	};
	char text[6] = "";

	memcpy(memory_at(&memory, RAM_SIZE - 2, 2), "ab", 2);
	memcpy(memory_at(&memory, HIGH_RAM, 3), "cde", 3);
	ring_submit(&queue, pieces, 5);
	cr_assert_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_CHAIN);

	cr_expect_not(span_read(&chain.readable, text, 6));
	cr_expect(span_read(&chain.readable, text, 5));
	cr_expect_str_eq(text, "abcde");
	*span_cut_last(&chain.writable) = 'z';
	cr_expect_not(span_write(&chain.writable, "xyz", 3));
	cr_expect(span_write(&chain.writable, "xy", 2));
	cr_expect_null(span_cut_last(&chain.writable));
	cr_expect_arr_eq(memory_at(&memory, RING_BUFFERS, 4), "x\0yz", 4);
}

Test(queue, indexes_wrap_and_interrupts_follow_the_flag)
{
	static const struct vring_desc piece = { RING_BUFFERS, 1, WRITE, 0 };

	for (uint32_t i = 0; i < 70000; i++) {
		queue.available->flags = i % 2 ? VRING_AVAIL_F_NO_INTERRUPT : 0;
		ring_submit(&queue, &piece, 1);
		if (virtqueue_peek(&queue, &chain) != VIRTQUEUE_CHAIN)
			cr_assert_fail("request %u is missing", i);
		virtqueue_finish(&queue, &chain, i);
		if (queue.used->idx != (uint16_t)(i + 1) ||
		    queue.used->ring[i % RING_SIZE].len != i ||
		    virtqueue_take_interrupt(&queue) == i % 2)
			cr_assert_fail("request %u was finished wrongly", i);
	}
	cr_expect_eq(virtqueue_peek(&queue, &chain), VIRTQUEUE_EMPTY);
	cr_expect_not(virtqueue_take_interrupt(&queue));
}
