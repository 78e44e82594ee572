/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_DIFFERENTIAL_OPERATIONS_H
#define GUEST_DIFFERENTIAL_OPERATIONS_H

#define POOLS	      "/sys/kernel/mm/hugepages/"
#define NODE_POOLS(n) "/sys/devices/system/node/node" #n "/hugepages/"
#define SMALL	      "hugepages-2048kB/"
#define GIGANTIC      "hugepages-1048576kB/"
#define CGROUP	      "/sys/fs/cgroup/test/"
#define LIMITED_MOUNT "/tmp/limited"

/* Picks an operation with lrand48(), does it, and prints it with its result, without a newline. */
void do_random_operation(void);
/* A few fixed steps with surplus pages of 1 GiB, where the kernel has those. */
void do_gigantic_operations(void (*end_step)(void));

#endif
