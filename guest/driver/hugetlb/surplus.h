/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Surplus pages for a reservation. The kernel allocates and optimises them one by one, and
 * keeps them to itself until it has them all. The driver runs that same allocation ahead for
 * a batch, optimises the batch, and hands the pages out as the kernel asks for them. If the page
 * allocator zeroes them, workers share the allocation.
 */
#ifndef PVFLUSH_SURPLUS_H
#define PVFLUSH_SURPLUS_H

#include "shared/kernel/hooks.h"
#include "hugetlb/scope.h"

extern struct hook surplus_hooks[];

/* Puts the name that the hooked function has in this kernel into surplus_hooks. */
void surplus_bind(void);

/* For the hook on the kernel's allocation of a surplus page, inside a reservation or not. */
struct folio *surplus_alloc(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);

#endif
