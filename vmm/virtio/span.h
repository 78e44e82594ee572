/* SPDX-License-Identifier: GPL-2.0-only */
/* A run of bytes in pieces of guest RAM, used up from its front. */
#ifndef PVFLUSH_VMM_VIRTIO_SPAN_H
#define PVFLUSH_VMM_VIRTIO_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* No piece is empty. */
struct span {
	struct iovec *pieces;
	int count;
	size_t length;
};

/* @length is at most span->length. */
void span_skip(struct span *span, size_t length);

/* If the span is too short, both return false and do nothing. */
bool span_read(struct span *span, void *bytes, size_t length);
bool span_write(struct span *span, const void *bytes, size_t length);

/* Cuts off the last byte, and returns its address; NULL if the span is empty. */
uint8_t *span_cut_last(struct span *span);

#endif
