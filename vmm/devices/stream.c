// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "shared/lib/file.h"
#include "vmm/base/ending.h"
#include "vmm/base/thread.h"

/* A serial port gives a byte at a time. Waiting this long for more saves a write for each byte. */
#define GATHER_MS 4

/* Input is read only into an empty buffer, so it never wraps. */
size_t stream_read(struct stream *stream, void *bytes, size_t length)
{
	struct stream_buffer *in = &stream->in;

	pthread_mutex_lock(&stream->lock);
	length = MIN(length, in->length);
	if (length) {
		memcpy(bytes, in->bytes + in->start, length);
		in->start += length;
		in->length -= length;
		if (!in->length)
			pthread_cond_signal(&in->changed);
	}
	pthread_mutex_unlock(&stream->lock);
	return length;
}

size_t stream_readable(struct stream *stream)
{
	size_t length;

	pthread_mutex_lock(&stream->lock);
	length = stream->in.length;
	pthread_mutex_unlock(&stream->lock);
	return length;
}

/* The guest cannot be told of the end of input: it just gets no more. */
static void run_reader(void *context)
{
	struct stream *stream = context;
	struct stream_buffer *in = &stream->in;
	ssize_t count;

	while ((count = file_read_some(stream->in_fd, in->bytes, sizeof(in->bytes))) > 0) {
		pthread_mutex_lock(&stream->lock);
		in->start = 0;
		in->length = (size_t)count;
		pthread_mutex_unlock(&stream->lock);

		stream->notify(stream->device);

		pthread_mutex_lock(&stream->lock);
		while (in->length)
			pthread_cond_wait(&in->changed, &stream->lock);
		pthread_mutex_unlock(&stream->lock);
	}
}

static bool has_output(const struct stream *stream)
{
	return stream->out_fd >= 0 || stream->copy_fd >= 0;
}

size_t stream_write(struct stream *stream, const void *bytes, size_t length)
{
	struct stream_buffer *out = &stream->out;
	size_t end, before_wrap;

	if (!has_output(stream))
		return length;

	pthread_mutex_lock(&stream->lock);
	length = MIN(length, STREAM_BUFFER_SIZE - out->length);
	end = (out->start + out->length) % STREAM_BUFFER_SIZE;
	before_wrap = MIN(length, STREAM_BUFFER_SIZE - end);
	memcpy(out->bytes + end, bytes, before_wrap);
	memcpy(out->bytes, (const uint8_t *)bytes + before_wrap, length - before_wrap);
	out->length += length;
	if (!stream->writer_busy) {
		stream->writer_busy = true;
		pthread_cond_broadcast(&out->changed);
	}
	pthread_mutex_unlock(&stream->lock);
	return length;
}

size_t stream_writable(struct stream *stream)
{
	size_t room;

	pthread_mutex_lock(&stream->lock);
	room = STREAM_BUFFER_SIZE - stream->out.length;
	pthread_mutex_unlock(&stream->lock);
	return room;
}

void stream_wait_writable(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	while (stream->out.length == STREAM_BUFFER_SIZE)
		pthread_cond_wait(&stream->out.changed, &stream->lock);
	pthread_mutex_unlock(&stream->lock);
}

bool stream_is_drained(struct stream *stream)
{
	bool busy;

	pthread_mutex_lock(&stream->lock);
	busy = stream->writer_busy;
	pthread_mutex_unlock(&stream->lock);
	return !busy;
}

static void write_out(struct stream *stream, int fd, const char *name, size_t length)
{
	if (fd < 0 || !file_write_all(fd, stream->out.bytes + stream->out.start, length))
		return;
	if (errno == EPIPE)
		ending_set_signal(stream->ending, SIGPIPE);
	else
		ending_set(stream->ending, ENDING_FAILURE, "cannot write to %s: %m", name);
}

/* Returns how many bytes lie in one piece from out.start, which only the writer moves. */
static size_t wait_for_output(struct stream *stream)
{
	struct stream_buffer *out = &stream->out;
	size_t length;

	pthread_mutex_lock(&stream->lock);
	while (!out->length) {
		/* Only now, after notify(), can the device have nothing more to add. */
		stream->writer_busy = false;
		if (ending_reached(stream->ending))
			eventfd_write(stream->ending->event_fd, 1);
		pthread_cond_wait(&out->changed, &stream->lock);
	}
	if (out->length == 1) {
		pthread_mutex_unlock(&stream->lock);
		poll(NULL, 0, GATHER_MS);
		pthread_mutex_lock(&stream->lock);
	}
	length = MIN(out->length, STREAM_BUFFER_SIZE - out->start);
	pthread_mutex_unlock(&stream->lock);
	return length;
}

static void run_writer(void *context)
{
	struct stream *stream = context;
	struct stream_buffer *out = &stream->out;

	for (;;) {
		size_t length = wait_for_output(stream);

		write_out(stream, stream->copy_fd, "the console file", length);
		write_out(stream, stream->out_fd, "standard output", length);

		pthread_mutex_lock(&stream->lock);
		out->start = (out->start + length) % STREAM_BUFFER_SIZE;
		out->length -= length;
		pthread_cond_broadcast(&out->changed);
		pthread_mutex_unlock(&stream->lock);

		stream->notify(stream->device);
	}
}

int stream_start(struct stream *stream, struct error *error)
{
	pthread_mutex_init(&stream->lock, NULL);
	pthread_cond_init(&stream->in.changed, NULL);
	pthread_cond_init(&stream->out.changed, NULL);
	if (has_output(stream) && thread_start("output", run_writer, stream, error) < 0)
		return -1;
	if (stream->in_fd >= 0 && thread_start("input", run_reader, stream, error) < 0)
		return -1;
	return 0;
}
