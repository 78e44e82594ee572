/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts the CPUs that the kernel was told to leave alone while it booted. */
#ifndef GUEST_INIT_CPUS_H
#define GUEST_INIT_CPUS_H

#include "shared/lib/error.h"

int cpus_start(struct error *error);

#endif
