/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes an initramfs archive, and counts the RAM that a guest will need to unpack it. Paths in the
 * archive are absolute, and a directory must be added before its contents.
 */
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
	uint64_t size; /* the bytes of all contents */
	uint64_t cost; /* the sum of cpio_cost() over all entries */
	uint64_t budget; /* the highest cost that the guest can bear */
};

/* The RAM that a guest needs in order to unpack an entry of @size bytes. */
uint64_t cpio_cost(uint64_t size);

/*
 * Writes at the current offset of @fd, which stays the caller's. Once the cost is over @budget,
 * entries are only counted, and the archive is of no use. Adding fails after a signal to stop.
 */
int cpio_open(struct cpio *cpio, int fd, uint64_t budget, struct error *error);
bool cpio_has_room(const struct cpio *cpio, uint64_t size);
int cpio_close(struct cpio *cpio, struct error *error);

bool cpio_has(const struct cpio *cpio, const char *path);
int cpio_add_directory(struct cpio *cpio, const char *path, mode_t permissions,
		       struct error *error);
/* Adds a directory, or a link to @target, with the owner, mode and time of @file. */
int cpio_add_node(struct cpio *cpio, const char *path, const struct stat *file, const char *target,
		  struct error *error);
int cpio_add_data(struct cpio *cpio, const char *path, const void *data, size_t size,
		  struct error *error);
/* Adds @path with the contents, owner, mode and time of the host's regular file @source. */
int cpio_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error);
/* The same for a @source that the caller has opened, or failed to open. Closes @fd. */
int cpio_add_open_file(struct cpio *cpio, const char *path, int fd, const char *source,
		       struct error *error);

#endif
