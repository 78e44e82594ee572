/* SPDX-License-Identifier: GPL-2.0-only */
/* Files and paths. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_FILE_H
#define SHARED_LIB_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct error;
struct strings;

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

bool file_is_regular(const char *path);
/* False if either is NULL or missing. */
bool file_is_same(const char *path, const char *other_path);

/* Both wait, even on a descriptor that was inherited as non-blocking. They set errno. */
int file_write_all(int fd, const void *buffer, size_t length);
ssize_t file_read_some(int fd, void *buffer, size_t length);
/* To tell a file by its first bytes. Where it is short or unreadable, @buffer stays as it was. */
void file_read_start(const char *path, void *buffer, size_t length);

/* A part of pvflush, such as "pvflush-vmm": they all lie beside the real executable. */
char *path_of_part(const char *name);
void strings_add_part(struct strings *argv, const char *name);
/* Links are not resolved. */
char *path_absolute(const char *path);
bool path_is_under(const char *path, const char *directory);
/* The regular file that a shell takes @name for, or NULL. @rights are as for access(). */
char *path_search(const char *name, const char *search_path, int rights);
/*
 * A guest can turn any name in its share into a link or a device. So this notes where @path leads
 * when it is first asked, which must be before a guest runs, and fails once it leads elsewhere.
 */
int path_check_unchanged(const char *path, struct error *error);

/* All that @fd yields, with a NUL added; NULL with errno on failure. @size may be NULL. */
char *read_all(int fd, size_t *size);
char *read_file(const char *path, size_t *size);
/* Without the newline. */
char *read_first_line(const char *path);
/* Into a file that exists, such as a setting in /proc. It sets errno. */
int write_text(const char *path, const char *text);

/* Finds out before long work that its result can be saved. Existing contents are kept. */
int output_check(const char *path, struct error *error);
/* Whether two outputs are one file, which need not exist yet. */
bool output_is_same(const char *path, const char *other_path);
/* False for a device or a pipe, which is written through. */
bool output_is_replaced(const char *path);
/*
 * A regular file is replaced whole or not at all, also through a symbolic link. @path must lead
 * where it did for output_check().
 */
int output_write(const char *path, const void *data, size_t size, struct error *error);

/* Of the 107 bytes that the kernel takes, one is left for the suffix of a draft. */
#define SOCKET_PATH_LIMIT 106
/* Whether a socket can be made at @path. One may be there already. */
int socket_path_check(const char *path, struct error *error);

/* A new private directory. */
char *scratch_create(struct error *error);
/* Also frees @directory. */
void scratch_remove(char *directory);

#endif
