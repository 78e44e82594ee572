/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and writing whole files and buffers. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_FILE_H
#define SHARED_LIB_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool file_is_regular(const char *path);
/* Whether both paths lead to one file. False if either is NULL or missing. */
bool file_is_same(const char *path, const char *other_path);

/* These two block, even on a non-blocking descriptor. On failure they return -1 and set errno. */
int file_write_all(int fd, const void *buffer, size_t length);
ssize_t file_read_some(int fd, void *buffer, size_t length);
/* Reads a file's first bytes. The part of @buffer that the file does not fill stays as it was. */
void file_read_start(const char *path, void *buffer, size_t length);

/* These read to the end, and add a NUL. They return NULL with errno on failure. @size may be NULL. */
char *read_all(int fd, size_t *size);
char *read_file(const char *path, size_t *size);
/* The first line of a file without its newline, or NULL with errno. */
char *read_first_line(const char *path);
/* False if the file cannot be read. */
bool first_line_is(const char *path, const char *text);
/* Writes to a file that exists, such as a setting in /proc. Returns 0, or -1 with errno. */
int write_text(const char *path, const char *text);

#endif
