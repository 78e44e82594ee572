/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that the user names as input: their kind is checked before they are opened. */
#ifndef SHARED_LIB_INPUT_H
#define SHARED_LIB_INPUT_H

#include <stdint.h>

struct error;

struct input_file {
	const char *path;
	int fd;
	uint64_t size;
};

/* Both take only a regular file that is not empty. The messages name neither it nor its role. */
int input_file_check(const char *path, struct error *error);
int input_file_open(struct input_file *file, const char *path, struct error *error);
int input_file_read(const struct input_file *file, void *buffer, uint64_t length, uint64_t offset,
		    struct error *error);

/*
 * For a text that is read once, and so may come from a pipe too. Returns the descriptor. It waits
 * for a FIFO's writer, so signals must not be held.
 */
int input_stream_open(const char *path, struct error *error);

#endif
