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
	int copy_fd; /* gets a copy of the output */
	struct ending *ending;

	/* Set by the device. Called with no lock held, when there is new input or new room. */
	void (*notify)(void *device);
	void *device;

	pthread_mutex_t lock; /* guards the fields below; may be taken under the device's lock */
	struct stream_buffer in;
	struct stream_buffer out;
	bool writer_busy; /* the output thread has work, or the device may yet add some */
};

int stream_start(struct stream *stream, struct error *error);

/* These two never wait. They return how many bytes they moved, which may be none. */
size_t stream_read(struct stream *stream, void *bytes, size_t length);
size_t stream_write(struct stream *stream, const void *bytes, size_t length);

/* The bytes of input that wait, and the bytes of room for output. */
size_t stream_readable(struct stream *stream);
size_t stream_writable(struct stream *stream);

/* Waits until there is room for output. The caller must hold no lock that notify() takes. */
void stream_wait_writable(struct stream *stream);

/*
 * Whether all output is written. Once the run has ended, ending->event_fd says when to ask again.
 */
bool stream_is_drained(struct stream *stream);

#endif
