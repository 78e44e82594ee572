// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/stats.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/lib/strings.h"

static int read_names(struct kvm_stats *table, int fd, struct error *error)
{
	struct kvm_stats_header header;
	size_t stride;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return error_errno(error, "cannot read KVM's statistics");
	stride = sizeof(struct kvm_stats_desc) + header.name_size;
	table->stats = checked(calloc(header.num_desc, sizeof(*table->stats)));
	table->data_offset = header.data_offset;

	for (size_t i = 0; i < header.num_desc; i++) {
		struct kvm_stats_desc *descriptor = checked(malloc(stride));
		bool is_read = pread(fd, descriptor, stride,
				     (off_t)(header.desc_offset + i * stride)) == (ssize_t)stride;

		if (is_read && descriptor->size == 1) {
			size_t index = descriptor->offset / sizeof(uint64_t);

			table->stats[table->count++] =
				(struct kvm_stat){ checked(strdup(descriptor->name)), index };
			table->value_count = MAX(table->value_count, index + 1);
		}
		free(descriptor);
		if (!is_read)
			return error_errno(error, "cannot read the names of KVM's statistics");
	}
	table->values = checked(calloc(table->value_count + 1, sizeof(*table->values)));
	return 0;
}

/* Fills table->values; with zeros if the descriptor cannot be read. */
static void read_values(const struct kvm_stats *table, int fd)
{
	size_t size = table->value_count * sizeof(*table->values);

	if (pread(fd, table->values, size, table->data_offset) != (ssize_t)size)
		memset(table->values, 0, size);
}

int stats_open(struct stats *stats, const struct vm *vm, const struct flush_extension *flush,
	       struct error *error)
{
	stats->vm = vm;
	stats->flush = flush;
	stats->status_fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	if (stats->status_fd < 0)
		return error_errno(error, "cannot open /proc/self/status");
	stats->vm_fd = ioctl(vm->fd, KVM_GET_STATS_FD, 0);
	if (stats->vm_fd < 0)
		return error_errno(error, "cannot open the VM's statistics");
	if (read_names(&stats->vm_table, stats->vm_fd, error) ||
	    read_names(&stats->vcpu_table, vm->vcpus[0].stats_fd, error))
		return -1;
	stats->totals = checked(calloc(stats->vcpu_table.value_count + 1, sizeof(*stats->totals)));
	return 0;
}

/* This does not use table->values, which only the main thread may write. */
uint64_t stats_sum(const struct stats *stats, const char *name)
{
	const struct kvm_stats *table = &stats->vcpu_table;
	const struct kvm_stat *stat = table->stats, *end = stat + table->count;
	uint64_t sum = 0, value;

	while (stat < end && strcmp(stat->name, name) != 0)
		stat++;
	for (uint32_t i = 0; stat < end && i < stats->vm->vcpu_count; i++) {
		if (pread(stats->vm->vcpus[i].stats_fd, &value, sizeof(value),
			  (off_t)(table->data_offset + stat->index * sizeof(value))) ==
		    sizeof(value))
			sum += value;
	}
	return sum;
}

static uint32_t read_counter(void *stats, uint32_t offset)
{
	static const char *const names[COUNTER_COUNT] = {
		[COUNTER_HALT_EXITS] = "halt_exits",
		[COUNTER_HALT_WAKEUPS] = "halt_wakeup",
		[COUNTER_EXITS] = "exits",
		[COUNTER_HOST_FAULTS] = "pf_taken",
	};

	return (uint32_t)stats_sum(stats, names[offset / COUNTER_WIDTH]);
}

void stats_attach_ports(struct stats *stats, struct bus *ports)
{
	static const struct bus_ops ops = { .read = read_counter };

	bus_add(ports, PORT_COUNTERS, COUNTER_COUNT * COUNTER_WIDTH, &ops, stats);
}

static uint64_t status_bytes(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

static void print_memory(const struct stats *stats, FILE *out)
{
	char status[8192] = "";
	uint64_t huge;

	if (pread(stats->status_fd, status, sizeof(status) - 1, 0) < 0)
		status[0] = '\0';
	/* The kernel keeps hugetlb pages out of the RSS. Ours are never given back. */
	huge = status_bytes(status, "\nHugetlbPages:");
	fprintf(out, "\"rss_peak_bytes\":%" PRIu64 ",\"rss_end_bytes\":%" PRIu64,
		status_bytes(status, "\nVmHWM:") + huge, status_bytes(status, "\nVmRSS:") + huge);
}

static void print_member(FILE *out, bool is_first, const char *name, uint64_t value)
{
	fprintf(out, "%s\"%s\":%" PRIu64, is_first ? "" : ",", name, value);
}

static void print_table(FILE *out, const struct kvm_stats *table, const uint64_t *values)
{
	for (size_t i = 0; i < table->count; i++)
		print_member(out, i == 0, table->stats[i].name, values[table->stats[i].index]);
}

static void print_vcpus(const struct stats *stats, FILE *out)
{
	const struct kvm_stats *table = &stats->vcpu_table;

	memset(stats->totals, 0, table->value_count * sizeof(*stats->totals));
	fputs("\"vcpus\":[", out);
	for (uint32_t i = 0; i < stats->vm->vcpu_count; i++) {
		const struct vcpu *vcpu = &stats->vm->vcpus[i];

		read_values(table, vcpu->stats_fd);
		for (size_t value = 0; value < table->value_count; value++)
			stats->totals[value] += table->values[value];
		fprintf(out, "%s{\"apic_id\":%u,", i ? "," : "", vcpu->apic_id);
		print_table(out, table, table->values);
		fputs("}", out);
	}
	fputs("],\"total\":{", out);
	print_table(out, table, stats->totals);
	fputs("}", out);
}

void stats_print(const struct stats *stats, FILE *out)
{
	fputs("{\"format\":1,", out);
	print_memory(stats, out);
	fputs(",\"flush\":", out);
	flush_print_stats(stats->flush, out);
	fputs(",\"vm\":{", out);
	read_values(&stats->vm_table, stats->vm_fd);
	print_table(out, &stats->vm_table, stats->vm_table.values);
	fputs("},", out);
	print_vcpus(stats, out);
	fputs("}\n", out);
}
