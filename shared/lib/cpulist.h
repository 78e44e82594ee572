/* SPDX-License-Identifier: GPL-2.0-only */
/* Lists of CPU numbers, written as the kernel writes them: "0-3,8". */
#ifndef SHARED_LIB_CPULIST_H
#define SHARED_LIB_CPULIST_H

#include <stdint.h>

struct error;

/* The most vCPUs that any KVM can be built for. */
#define CPULIST_MAX 4096U

struct cpulist {
	uint32_t count;
	uint32_t ids[CPULIST_MAX];
};

/* Keeps the order and any repeats. No number may be above @highest. */
int cpulist_parse(struct cpulist *list, const char *text, uint32_t highest, struct error *error);
/* Returns the numbers with commas between them, for the caller to free. */
char *cpulist_format(const struct cpulist *list);

#endif
