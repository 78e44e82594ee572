/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hugetlb operations of the differential test. Each prints what it does and its result, and
 * keeps to what two guests with the same seed do alike. An operation that the kernel refuses is a
 * result like any other; the functions fail only if the test itself cannot go on, or data was lost.
 * The caller has joined CGROUP, and has mounted a hugetlbfs with a size limit on LIMITED_MOUNT.
 */
#ifndef GUEST_DIFFERENTIAL_OPERATIONS_H
#define GUEST_DIFFERENTIAL_OPERATIONS_H

#include "shared/lib/error.h"

#define POOLS	      "/sys/kernel/mm/hugepages/"
#define NODE_POOLS(n) "/sys/devices/system/node/node" #n "/hugepages/"
#define SMALL	      "hugepages-2048kB/"
#define GIGANTIC      "hugepages-1048576kB/"
#define CGROUP	      "/sys/fs/cgroup/test/"
#define LIMITED_MOUNT "/tmp/limited"

/* Picks an operation with lrand48(), does it, and prints it with its result, without a newline. */
int do_random_operation(struct error *error);
/*
 * A few fixed steps with surplus 1 GiB pages, if the kernel has those. Calls @end_step after each.
 */
int do_gigantic_operations(int (*end_step)(struct error *error), struct error *error);

#define LARGE_RESIZE_STEPS 5

/* Empties the pool, and then grows and shrinks it twice, with HVO on. */
int do_large_resizes(int (*end_step)(struct error *error), struct error *error);

#endif
