/* SPDX-License-Identifier: GPL-2.0-only */
/* A set of vCPUs, by their index: the order in which KVM created them. */
#ifndef PVFLUSH_VMM_FLUSH_VCPU_SET_H
#define PVFLUSH_VMM_FLUSH_VCPU_SET_H

#include <stdint.h>

/* The most vCPUs that KVM can be configured for. */
#define VCPU_SET_CAPACITY 4096U
#define VCPU_SET_WORDS	  (VCPU_SET_CAPACITY / 64)

struct vcpu_set {
	uint64_t words[VCPU_SET_WORDS];
};

static inline void vcpu_set_add(struct vcpu_set *set, uint32_t index)
{
	set->words[index / 64] |= 1ULL << (index % 64);
}

static inline void vcpu_set_merge(struct vcpu_set *set, const struct vcpu_set *other)
{
	for (uint32_t i = 0; i < VCPU_SET_WORDS; i++)
		set->words[i] |= other->words[i];
}

/* The first member at or above @from, or VCPU_SET_CAPACITY. */
static inline uint32_t vcpu_set_next(const struct vcpu_set *set, uint32_t from)
{
	for (; from < VCPU_SET_CAPACITY; from = (from | 63) + 1) {
		uint64_t rest = set->words[from / 64] >> (from % 64);

		if (rest)
			return from + (uint32_t)__builtin_ctzll(rest);
	}
	return VCPU_SET_CAPACITY;
}

static inline uint32_t vcpu_set_size(const struct vcpu_set *set)
{
	uint32_t size = 0;

	for (uint32_t i = 0; i < VCPU_SET_WORDS; i++)
		if (set->words[i])
			size += (uint32_t)__builtin_popcountll(set->words[i]);
	return size;
}

#endif
