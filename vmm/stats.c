// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/stats.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "vmm/vcpu.h"

int stats_open(struct stats *stats, const struct vm *vm, struct error *error)
{
	stats->vm = vm;
	stats->status_fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	if (stats->status_fd < 0)
		return error_errno(error, "cannot open /proc/self/status");
	stats->vm_fd = ioctl(vm->fd, KVM_GET_STATS_FD, 0);
	if (stats->vm_fd < 0)
		return error_errno(error, "cannot open the VM's statistics");
	if (kvm_stats_describe(&stats->vm_table, stats->vm_fd, error) ||
	    kvm_stats_describe(&stats->vcpu_table, vm->vcpus[0].stats_fd, error))
		return -1;
	stats->totals = calloc(stats->vcpu_table.value_count, sizeof(*stats->totals));
	return stats->totals ? 0 : error_errno(error, "cannot allocate statistics");
}

uint64_t stats_sum(const struct stats *stats, const char *name)
{
	const struct kvm_stat *stat = kvm_stats_find(&stats->vcpu_table, name);
	uint64_t sum = 0;

	for (uint32_t i = 0; stat && i < stats->vm->vcpu_count; i++)
		sum += kvm_stats_read_one(&stats->vcpu_table, stat, stats->vm->vcpus[i].stats_fd);
	return sum;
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

static void print_flush(const struct flush *flush, FILE *out)
{
	fprintf(out, "\"flush\":{\"engine\":\"%s\"", flush->engine ? flush->engine->name : "none");
	for (enum flush_counter i = 0; i < COUNT_KINDS; i++)
		print_member(out, false, flush_counter_names[i], flush_total(flush, i));
	fputs("}", out);
}

static void print_vcpus(const struct stats *stats, FILE *out)
{
	const struct kvm_stats *table = &stats->vcpu_table;

	memset(stats->totals, 0, table->value_count * sizeof(*stats->totals));
	fputs("\"vcpus\":[", out);
	for (uint32_t i = 0; i < stats->vm->vcpu_count; i++) {
		const struct vcpu *vcpu = &stats->vm->vcpus[i];

		kvm_stats_read(table, vcpu->stats_fd);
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
	fputs(",", out);
	print_flush(&stats->vm->flush, out);
	fputs(",\"vm\":{", out);
	kvm_stats_read(&stats->vm_table, stats->vm_fd);
	print_table(out, &stats->vm_table, stats->vm_table.values);
	fputs("},", out);
	print_vcpus(stats, out);
	fputs("}\n", out);
}
