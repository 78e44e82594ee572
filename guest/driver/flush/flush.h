/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends flush_tlb_kernel_range() and flush_tlb_all() through the hypercall. */
#ifndef PVFLUSH_FLUSH_H
#define PVFLUSH_FLUSH_H

#include "core/reason.h"

enum flush_route {
	ROUTE_AUTO, /* ROUTE_ALL if the VMM says that a lone flush is cheap, else ROUTE_HUGETLB */
	ROUTE_HUGETLB,
	ROUTE_ALL,
};

int flush_start(struct reason *why);
void flush_stop(void);

void flush_set_route(enum flush_route route);
enum flush_route flush_get_route(void);

#endif
