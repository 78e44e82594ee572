/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host's end of a serial port or console: a bounded buffer each way, and a
 * thread for each, so that a slow reader or writer holds up nothing but the stream.
 */
#ifndef PVFLUSH_VMM_DEVICES_STREAM_H
#define PVFLUSH_VMM_DEVICES_STREAM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STREAM_BUFFER_SIZE 65536U

struct ending;
struct error;

struct stream_buffer {
	pthread_cond_t changed;
	size_t start;
	size_t length;
	uint8_t bytes[STREAM_BUFFER_SIZE];
};

struct stream {
	/* Set by the owner. A descriptor may be -1. */
	int in_fd;
	int out_fd;
	int copy_fd; /* gets the output too */
	struct ending *ending;

	/* Set by the device. Called with no lock held, when there is new input or new room. */
	void (*notify)(void *device);
	void *device;

	pthread_mutex_t lock; /* taken under the device's lock */
	struct stream_buffer in;
	struct stream_buffer out;
	bool writer_busy;
};

int stream_start(struct stream *stream, struct error *error);

/* Neither waits. They return how many bytes they moved. */
size_t stream_read(struct stream *stream, void *bytes, size_t length);
size_t stream_write(struct stream *stream, const void *bytes, size_t length);

size_t stream_readable(struct stream *stream);
size_t stream_writable(struct stream *stream);

/* Waits until stream_writable(). Hold no lock that notify() takes. */
void stream_wait_writable(struct stream *stream);

/* Whether all output is written. After the ending, its event_fd tells when to ask again. */
bool stream_is_drained(struct stream *stream);

#endif
