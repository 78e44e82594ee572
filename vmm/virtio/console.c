// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/console.h"

#include <linux/virtio_ids.h>

#include "vmm/devices/stream.h"

#define PORT 1U

/* Queues 0 and 1 belong to port 0, which is not used. */
enum {
	QUEUE_TO_DRIVER = 2,
	QUEUE_FROM_DRIVER,
	QUEUE_INPUT,
	QUEUE_OUTPUT,
	QUEUE_COUNT
};

/* The control messages that tell a ready driver of the port. */
static const struct virtio_console_control announcements[] = {
	{ .id = PORT, .event = VIRTIO_CONSOLE_PORT_ADD },
	{ .id = PORT, .event = VIRTIO_CONSOLE_PORT_OPEN, .value = 1 },
};

#define ANNOUNCEMENT_COUNT (sizeof(announcements) / sizeof(announcements[0]))

static int64_t read_control_message(struct virtio_device *device, struct chain *chain)
{
	struct virtio_console *console = (struct virtio_console *)device;
	struct virtio_console_control message;

	if (!span_read(&chain->readable, &message, sizeof(message)))
		return VIRTIO_REQUEST_BAD;
	if (message.event == VIRTIO_CONSOLE_DEVICE_READY && message.value)
		console->announcements_due = ANNOUNCEMENT_COUNT;
	if (message.event == VIRTIO_CONSOLE_PORT_OPEN && message.id == PORT)
		console->port_open = message.value;
	return 0;
}

static int64_t announce_port(struct virtio_device *device, struct chain *chain)
{
	struct virtio_console *console = (struct virtio_console *)device;

	if (!console->announcements_due)
		return VIRTIO_REQUEST_LATER;
	if (!span_write(&chain->writable,
			&announcements[ANNOUNCEMENT_COUNT - console->announcements_due--],
			sizeof(announcements[0])))
		return VIRTIO_REQUEST_BAD;
	return sizeof(announcements[0]);
}

static int64_t give_input(struct virtio_device *device, struct chain *chain)
{
	struct virtio_console *console = (struct virtio_console *)device;
	struct span *span = &chain->writable;
	size_t room = span->length, step;

	if (!room)
		return VIRTIO_REQUEST_BAD;
	/* The driver throws away what arrives at a closed port. */
	if (!console->port_open)
		return VIRTIO_REQUEST_LATER;
	while (span->length &&
	       (step = stream_read(console->stream, span->pieces->iov_base, span->pieces->iov_len)))
		span_skip(span, step);
	return span->length < room ? (int64_t)(room - span->length) : VIRTIO_REQUEST_LATER;
}

static int64_t take_output(struct virtio_device *device, struct chain *chain)
{
	struct virtio_console *console = (struct virtio_console *)device;
	struct span *span = &chain->readable;

	if (console->sent > span->length)
		return VIRTIO_REQUEST_BAD;
	span_skip(span, console->sent);
	while (span->length) {
		size_t step = stream_write(console->stream, span->pieces->iov_base,
					   span->pieces->iov_len);

		if (!step)
			return VIRTIO_REQUEST_LATER;
		span_skip(span, step);
		console->sent += step;
	}
	console->sent = 0;
	return 0;
}

static bool serve(struct virtio_device *device)
{
	return virtio_serve_queue(device, QUEUE_FROM_DRIVER, read_control_message) &&
	       virtio_serve_queue(device, QUEUE_TO_DRIVER, announce_port) &&
	       virtio_serve_queue(device, QUEUE_INPUT, give_input) &&
	       virtio_serve_queue(device, QUEUE_OUTPUT, take_output);
}

/* Linux resets its devices on its way to power-off, with output queued that it counts as written. */
static void take_last_output(struct virtio_console *console)
{
	struct virtio_device *device = &console->device;
	struct chain chain;

	while (virtio_serve_queue(device, QUEUE_OUTPUT, take_output) &&
	       virtqueue_peek(&device->state.queues[QUEUE_OUTPUT], &chain) == VIRTQUEUE_CHAIN) {
		/* Drop the lock while waiting: the stream's output thread takes it in notify(). */
		pthread_mutex_unlock(&device->lock);
		stream_wait_writable(console->stream);
		pthread_mutex_lock(&device->lock);
	}
}

static void reset(struct virtio_device *device)
{
	struct virtio_console *console = (struct virtio_console *)device;

	take_last_output(console);
	console->announcements_due = 0;
	console->port_open = false;
	console->sent = 0;
}

static void notify(void *device)
{
	virtio_serve(device);
}

static int start(struct virtio_device *device, struct error *error)
{
	struct stream *stream = ((struct virtio_console *)device)->stream;

	stream->notify = notify;
	stream->device = device;
	return stream_start(stream, error);
}

void virtio_console_init(struct virtio_console *console, struct stream *stream)
{
	static const struct virtio_type type = {
		.id = VIRTIO_ID_CONSOLE,
		.queue_count = QUEUE_COUNT,
		.start = start,
		.serve = serve,
		.reset = reset,
	};

	*console = (struct virtio_console){
		.device = { .type = &type,
			    .offered_features = VIRTIO_FEATURE(VIRTIO_CONSOLE_F_MULTIPORT),
			    .config = &console->config,
			    .config_size = sizeof(console->config) },
		.config.max_nr_ports = PORT + 1,
		.stream = stream,
	};
}
