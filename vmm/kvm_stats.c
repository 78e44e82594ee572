// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm_stats.h"

#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/error.h"

static void add_stat(struct kvm_stats *table, const struct kvm_stats_desc *descriptor)
{
	size_t index = descriptor->offset / sizeof(uint64_t);

	if (descriptor->size != 1)
		return;
	table->stats[table->count++] = (struct kvm_stat){ descriptor->name, index };
	if (table->value_count <= index)
		table->value_count = index + 1;
}

int kvm_stats_describe(struct kvm_stats *table, int fd, struct error *error)
{
	struct kvm_stats_header header;
	size_t stride, size;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return error_errno(error, "cannot read KVM's statistics");
	stride = sizeof(struct kvm_stats_desc) + header.name_size;
	size = stride * header.num_desc;

	*table = (struct kvm_stats){
		.stats = calloc(header.num_desc, sizeof(*table->stats)),
		.data_offset = header.data_offset,
		.descriptors = malloc(size),
	};
	if (!table->stats || !table->descriptors ||
	    pread(fd, table->descriptors, size, header.desc_offset) != (ssize_t)size)
		return error_errno(error, "cannot read the names of KVM's statistics");

	for (size_t offset = 0; offset < size; offset += stride)
		add_stat(table, (const struct kvm_stats_desc *)(table->descriptors + offset));
	table->values = calloc(table->value_count + 1, sizeof(*table->values));
	return table->values ? 0 : error_errno(error, "cannot allocate statistics");
}

void kvm_stats_read(const struct kvm_stats *table, int fd)
{
	size_t size = table->value_count * sizeof(*table->values);

	if (pread(fd, table->values, size, table->data_offset) != (ssize_t)size)
		memset(table->values, 0, size);
}

const struct kvm_stat *kvm_stats_find(const struct kvm_stats *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++) {
		if (!strcmp(table->stats[i].name, name))
			return &table->stats[i];
	}
	return NULL;
}

uint64_t kvm_stats_read_one(const struct kvm_stats *table, const struct kvm_stat *stat, int fd)
{
	uint64_t value;
	off_t offset = (off_t)(table->data_offset + stat->index * sizeof(value));

	return pread(fd, &value, sizeof(value), offset) == sizeof(value) ? value : 0;
}
