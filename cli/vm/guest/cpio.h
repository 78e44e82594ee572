/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes an initramfs archive. */
#ifndef CLI_VM_GUEST_CPIO_H
#define CLI_VM_GUEST_CPIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "shared/lib/error.h"

struct cpio {
	struct archive *archive;
	void *paths; /* a tsearch tree of what has been added */
	uint64_t size; /* of all contents */
	uint64_t cost; /* of all entries */
	uint64_t budget;
};

/* The RAM that a guest needs in order to unpack an entry of @size bytes. */
uint64_t cpio_cost(uint64_t size);

/*
 * Writes at the current place of @fd, which stays the caller's. Once the cost is over @budget,
 * entries are only counted, and the archive is of no use. Adding fails after a signal to stop.
 */
int cpio_open(struct cpio *cpio, int fd, uint64_t budget, struct error *error);
bool cpio_has_room(const struct cpio *cpio, uint64_t size);
int cpio_close(struct cpio *cpio, struct error *error);

/* Paths are absolute, and a directory must be added before what is in it. */
bool cpio_has(const struct cpio *cpio, const char *path);
int cpio_add_directory(struct cpio *cpio, const char *path, mode_t permissions,
		       struct error *error);
/* A directory, or a link to @target, with the owner, mode and time of @file. */
int cpio_add_node(struct cpio *cpio, const char *path, const struct stat *file, const char *target,
		  struct error *error);
int cpio_add_data(struct cpio *cpio, const char *path, const void *data, size_t size,
		  struct error *error);
/* With the contents, owner, mode and time of the host's regular file @source. */
int cpio_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error);

#endif
