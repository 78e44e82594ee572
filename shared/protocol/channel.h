/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The framed byte stream between pvflush on the host and its init in the guest. Both ends use
 * this code, and come from one build, so the format is private.
 */
#ifndef SHARED_PROTOCOL_CHANNEL_H
#define SHARED_PROTOCOL_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHANNEL_PAYLOAD_MAX 32768U
#define CHANNEL_HEADER_SIZE 4U
#define CHANNEL_FRAME_MAX   (CHANNEL_HEADER_SIZE + CHANNEL_PAYLOAD_MAX)

/*
 * The guest may send this many bytes of stdout, and as many of stderr, that the host has not yet
 * written out. The host can therefore always take a frame, and a stalled stream blocks no other.
 */
#define CHANNEL_OUTPUT_WINDOW (4 * CHANNEL_PAYLOAD_MAX)

enum frame_type {
	/* From the guest. */
	FRAME_WANT_TIME =
		0xe0, /* the first request; until then the tty would echo what the host sent */
	FRAME_CPUS_STARTED, /* number: started CPUs << 16 | all CPUs; sent only if they start slowly */
	FRAME_STARTED, /* the command has started */
	FRAME_WANT_INPUT, /* number: the host may send one FRAME_INPUT of at most that size */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT, /* number: the command's status */
	FRAME_SETUP_FAILED, /* text: why the command could not be started */
	FRAME_WANT_FILE, /* text: the name of a module's file, or of an index; one at a time */

	/* From the host. */
	FRAME_TIME, /* a struct timespec, of the real-time clock */
	FRAME_INPUT, /* empty at the end of the input */
	FRAME_STDOUT_WRITTEN, /* number: that many bytes of the window are free again */
	FRAME_STDERR_WRITTEN,
	FRAME_SIGNAL, /* number: a signal for the command */
	FRAME_WINDOW_SIZE, /* number: rows << 16 | columns */
	FRAME_FILE, /* the next part of the wanted file; empty at its end */
	FRAME_POWER_OFF, /* the host wants no more output; a command that still runs is killed */
};

struct frame {
	enum frame_type type;
	size_t length;
	const uint8_t *payload; /* valid until channel_consume() */
};

/* Both descriptors are non-blocking. */
struct channel {
	int in_fd;
	int out_fd;
	size_t received;
	size_t queued;
	uint8_t inbox[CHANNEL_FRAME_MAX];
	uint8_t outbox[3 * CHANNEL_FRAME_MAX];
};

/* True if a frame of any size can be queued, and still leave room for frames that carry numbers. */
bool channel_has_room(const struct channel *channel);

/* False if the frame does not fit. */
bool channel_queue(struct channel *channel, enum frame_type type, const void *payload,
		   size_t length);
bool channel_queue_number(struct channel *channel, enum frame_type type, uint32_t number);

/* These move as many bytes as they can without waiting. They return false once the other end is gone. */
bool channel_send(struct channel *channel);
bool channel_receive(struct channel *channel);

/* Returns 1 and the oldest frame, 0 if that frame is incomplete, or -1 if the bytes are not a frame. */
int channel_peek(const struct channel *channel, struct frame *frame);
/* Removes the frame that channel_peek() returned. */
void channel_consume(struct channel *channel, const struct frame *frame);

/* The number that @frame carries, or 0 if its payload is no number. */
uint32_t frame_number(const struct frame *frame);

#endif
