/* SPDX-License-Identifier: GPL-2.0-only */
/* Recognises a file's format by its first bytes, so that an error can say what the file is. */
#ifndef PVFLUSH_VMM_BASE_SIGNATURE_H
#define PVFLUSH_VMM_BASE_SIGNATURE_H

#include <stddef.h>
#include <string.h>

struct signature {
	size_t offset;
	const char *bytes;
	size_t length;
	const char *name;
};

#define SIGNATURE(offset, bytes, name)                       \
	{                                                    \
		(offset), (bytes), sizeof(bytes) - 1, (name) \
	}

/* Returns the first entry of @table that @start matches, or NULL. An empty entry ends @table. */
static inline const struct signature *signature_find(const struct signature *table,
						     const void *start, size_t length)
{
	for (; table->name; table++) {
		if (table->offset + table->length <= length &&
		    !memcmp((const char *)start + table->offset, table->bytes, table->length))
			return table;
	}
	return NULL;
}

#endif
