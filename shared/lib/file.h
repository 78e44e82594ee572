/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole reads and writes, and files that the user names. */
#ifndef SHARED_LIB_FILE_H
#define SHARED_LIB_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct error;

struct input_file {
	const char *path;
	int fd;
	uint64_t size;
};

/* Takes only a regular file that is not empty. The messages name neither it nor its role. */
int input_file_open(struct input_file *file, const char *path, struct error *error);
int input_file_read(const struct input_file *file, void *buffer, uint64_t length, uint64_t offset,
		    struct error *error);

/* False if either is NULL or missing. */
bool file_is_same(const char *path, const char *other_path);

/* Both wait, even on a descriptor that was inherited as non-blocking. They set errno. */
int file_write_all(int fd, const void *buffer, size_t length);
ssize_t file_read_some(int fd, void *buffer, size_t length);

#endif
