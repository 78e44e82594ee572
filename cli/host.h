/* SPDX-License-Identifier: GPL-2.0-only */
/* What this machine offers to a VMM. */
#ifndef CLI_HOST_H
#define CLI_HOST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Set for every process inside the lab, whose KVM is real but whose times are emulated. */
#define IN_LAB_VARIABLE "PVFLUSH_IN_LAB"

/* NULL if this user can run Linux guests on hardware KVM; else why not. */
const char *host_kvm_obstacle(void);

bool host_is_lab(void);

/* Bytes that can be used without swapping. */
uint64_t host_memory_available(void);

/* The "host" of a results file. */
json_t *host_describe(void);

#endif
