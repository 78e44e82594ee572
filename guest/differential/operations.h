/* SPDX-License-Identifier: GPL-2.0-only */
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
/* A few fixed steps with surplus pages of 1 GiB, where the kernel has those. */
int do_gigantic_operations(int (*end_step)(struct error *error), struct error *error);

#endif
