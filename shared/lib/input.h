/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Files that the user names as input. A file's kind is checked before it is opened. The error
 * messages call the file "it", so the caller adds its role and its path with error_prefix().
 */
#ifndef SHARED_LIB_INPUT_H
#define SHARED_LIB_INPUT_H

#include <stdint.h>

struct error;

struct input_file {
	const char *path;
	int fd;
	uint64_t size;
};

/* These two accept only a readable, regular file that is not empty. */
int input_file_check(const char *path, struct error *error);
int input_file_open(struct input_file *file, const char *path, struct error *error);
/* Fails unless it can read all @length bytes at @offset. */
int input_file_read(const struct input_file *file, void *buffer, uint64_t length, uint64_t offset,
		    struct error *error);

/*
 * Opens a text that is read only once, and so may come from a pipe too. Returns the descriptor, or
 * -1. Opening a FIFO waits for a writer, so signals_hold() must not be in effect.
 */
int input_stream_open(const char *path, struct error *error);

#endif
