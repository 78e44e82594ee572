/* SPDX-License-Identifier: GPL-2.0-only */
/* What this machine offers to a VMM. */
#ifndef CLI_VM_HOST_H
#define CLI_VM_HOST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL if this user can run Linux guests on hardware KVM; else why not. */
const char *host_kvm_obstacle(void);

/* True in the lab and in its guests, whose times say little about hardware. */
bool host_is_emulated(void);

/* Bytes that can be used without swapping. */
uint64_t host_memory_available(void);

/* The "host" of a results file. */
json_t *host_describe(void);

#endif
