// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/protocol/channel.h"

static struct channel loop;

static void open_loop(void)
{
	int ends[2];

	cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
	loop = (struct channel){ .in_fd = ends[0], .out_fd = ends[1] };
}

TestSuite(channel, .init = open_loop);

Test(channel, frames_of_any_size_arrive_whole_and_in_order)
{
	static uint8_t data[CHANNEL_PAYLOAD_MAX];
	const size_t sizes[] = { 0, 1, 4095, CHANNEL_PAYLOAD_MAX, CHANNEL_PAYLOAD_MAX, 7, 0 };
	const size_t count = sizeof(sizes) / sizeof(sizes[0]);
	size_t sent = 0, received = 0;
	struct frame frame;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(i * 7 + i / 256);

	while (received < count) {
		while (sent < count && channel_has_room(&loop))
			cr_assert(channel_queue(&loop, FRAME_STDOUT, data, sizes[sent++]));
		cr_assert(channel_send(&loop));
		cr_assert(channel_receive(&loop));
		while (channel_peek(&loop, &frame) > 0) {
			cr_assert_eq(frame.type, FRAME_STDOUT);
			cr_assert_eq(frame.length, sizes[received++]);
			cr_assert_eq(memcmp(frame.payload, data, frame.length), 0);
			channel_consume(&loop, &frame);
		}
	}
	cr_assert_eq(loop.received, 0);
}

Test(channel, a_frame_is_not_seen_before_its_last_byte)
{
	struct frame frame;

	cr_assert(channel_queue_number(&loop, FRAME_EXIT, 42));
	for (size_t i = 0; i < loop.queued; i++) {
		cr_assert_eq(channel_peek(&loop, &frame), 0);
		cr_assert_eq(write(loop.out_fd, &loop.outbox[i], 1), 1);
		cr_assert(channel_receive(&loop));
	}
	cr_assert_eq(channel_peek(&loop, &frame), 1);
	cr_assert_eq(frame_number(&frame), 42);
}

Test(channel, room_is_left_for_numbers_after_the_last_output)
{
	static const uint8_t data[CHANNEL_PAYLOAD_MAX];

	while (channel_has_room(&loop))
		cr_assert(channel_queue(&loop, FRAME_STDOUT, data, sizeof(data)));
	cr_assert(channel_queue_number(&loop, FRAME_EXIT, 0));
	cr_assert_not(channel_queue(&loop, FRAME_STDOUT, data, sizeof(data)));
}

Test(channel, text_and_oversized_frames_are_refused)
{
	const char *streams[] = { "[    0.000000] Linux", "\xf2\x00\xff\xff" };
	struct frame frame;

	for (size_t i = 0; i < 2; i++) {
		memcpy(loop.inbox, streams[i], CHANNEL_HEADER_SIZE);
		loop.received = CHANNEL_HEADER_SIZE;
		cr_assert_eq(channel_peek(&loop, &frame), -1);
	}
}

Test(channel, the_end_of_the_stream_is_reported)
{
	cr_assert(channel_receive(&loop));
	close(loop.out_fd);
	cr_assert_not(channel_receive(&loop));
}
