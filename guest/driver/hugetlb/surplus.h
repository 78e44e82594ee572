/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Surplus pages for a reservation. The kernel allocates and optimises them one by one, and
 * keeps them to itself until it has them all. The driver runs that same allocation ahead for
 * a batch, optimises the batch, and hands the pages out as the kernel asks for them.
 */
#ifndef PVFLUSH_SURPLUS_H
#define PVFLUSH_SURPLUS_H

#include "hugetlb/scope.h"

struct reservation {
	struct scope scope;
	long pages;
	long handed_out;
	struct list_head ready;
};

/* Around the kernel's change of the pool's reservations by @pages, which may be negative. */
void reservation_begin(struct reservation *reservation, struct hstate *h, long pages);
void reservation_end(struct reservation *reservation);

/* In place of the kernel's allocation of a surplus page, inside a reservation or not. */
struct folio *surplus_alloc(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);

#endif
