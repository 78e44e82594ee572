/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes an initramfs archive. */
#ifndef CLI_GUEST_CPIO_H
#define CLI_GUEST_CPIO_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "shared/lib/error.h"

struct cpio {
	struct archive *archive;
	void *paths; /* a tsearch tree of what has been added */
};

/* Writes at the current place of @fd, which stays the caller's. */
int cpio_open(struct cpio *cpio, int fd, struct error *error);
int cpio_close(struct cpio *cpio, struct error *error);

/* Paths are absolute, and a directory must be added before what is in it. */
bool cpio_has(const struct cpio *cpio, const char *path);
int cpio_add_directory(struct cpio *cpio, const char *path, mode_t permissions,
		       struct error *error);
int cpio_add_link(struct cpio *cpio, const char *path, const char *target, struct error *error);
int cpio_add_data(struct cpio *cpio, const char *path, const void *data, size_t size,
		  struct error *error);
/* With the contents, permissions and time of the host's regular file @source. */
int cpio_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error);

#endif
