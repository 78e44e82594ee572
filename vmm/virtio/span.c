// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/span.h"

#include <string.h>
#include <sys/param.h>

void span_skip(struct span *span, size_t length)
{
	span->length -= length;
	while (length && length >= span->pieces->iov_len) {
		length -= span->pieces->iov_len;
		span->pieces++;
		span->count--;
	}
	if (length) {
		span->pieces->iov_base = (uint8_t *)span->pieces->iov_base + length;
		span->pieces->iov_len -= length;
	}
}

bool span_read(struct span *span, void *bytes, size_t length)
{
	if (length > span->length)
		return false;
	for (size_t done = 0, step; done < length; done += step) {
		step = MIN(length - done, span->pieces->iov_len);
		memcpy((uint8_t *)bytes + done, span->pieces->iov_base, step);
		span_skip(span, step);
	}
	return true;
}

bool span_write(struct span *span, const void *bytes, size_t length)
{
	if (length > span->length)
		return false;
	for (size_t done = 0, step; done < length; done += step) {
		step = MIN(length - done, span->pieces->iov_len);
		memcpy(span->pieces->iov_base, (const uint8_t *)bytes + done, step);
		span_skip(span, step);
	}
	return true;
}

uint8_t *span_cut_last(struct span *span)
{
	struct iovec *last;

	if (!span->length)
		return NULL;
	last = &span->pieces[span->count - 1];
	span->length--;
	if (!--last->iov_len)
		span->count--;
	return (uint8_t *)last->iov_base + last->iov_len;
}
