// SPDX-License-Identifier: GPL-2.0-only
#include "shared/protocol/channel.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct frame_header {
	uint16_t type;
	uint16_t length;
};

_Static_assert(sizeof(struct frame_header) == CHANNEL_HEADER_SIZE, "the header has no padding");

bool channel_has_room(const struct channel *channel)
{
	return channel->queued <= CHANNEL_FRAME_MAX;
}

bool channel_queue(struct channel *channel, enum frame_type type, const void *payload,
		   size_t length)
{
	struct frame_header header = { .type = type, .length = (uint16_t)length };
	uint8_t *end = channel->outbox + channel->queued;

	if (length > CHANNEL_PAYLOAD_MAX ||
	    sizeof(header) + length > sizeof(channel->outbox) - channel->queued)
		return false;

	memcpy(end, &header, sizeof(header));
	if (length)
		memcpy(end + sizeof(header), payload, length);
	channel->queued += sizeof(header) + length;
	return true;
}

bool channel_queue_number(struct channel *channel, enum frame_type type, uint32_t number)
{
	return channel_queue(channel, type, &number, sizeof(number));
}

bool channel_send(struct channel *channel)
{
	ssize_t sent = write(channel->out_fd, channel->outbox, channel->queued);

	if (sent < 0)
		return errno == EAGAIN || errno == EINTR;

	channel->queued -= (size_t)sent;
	memmove(channel->outbox, channel->outbox + sent, channel->queued);
	return true;
}

bool channel_receive(struct channel *channel)
{
	size_t room = sizeof(channel->inbox) - channel->received;
	ssize_t count;

	if (!room)
		return true;

	count = read(channel->in_fd, channel->inbox + channel->received, room);
	if (count < 0)
		return errno == EAGAIN || errno == EINTR;

	channel->received += (size_t)count;
	return count > 0;
}

int channel_peek(const struct channel *channel, struct frame *frame)
{
	struct frame_header header;

	if (channel->received < sizeof(header))
		return 0;

	memcpy(&header, channel->inbox, sizeof(header));
	if (header.type < FRAME_WANT_TIME || header.type > FRAME_POWER_OFF ||
	    header.length > CHANNEL_PAYLOAD_MAX)
		return -1;
	if (channel->received < sizeof(header) + header.length)
		return 0;

	*frame = (struct frame){ header.type, header.length, channel->inbox + sizeof(header) };
	return 1;
}

void channel_consume(struct channel *channel, const struct frame *frame)
{
	size_t size = CHANNEL_HEADER_SIZE + frame->length;

	channel->received -= size;
	memmove(channel->inbox, channel->inbox + size, channel->received);
}

uint32_t frame_number(const struct frame *frame)
{
	uint32_t number = 0;

	if (frame->length == sizeof(number))
		memcpy(&number, frame->payload, sizeof(number));
	return number;
}
