/* SPDX-License-Identifier: GPL-2.0-only */
/* What "pvflush check" finds out, as JSON. */
#ifndef CLI_CHECK_FINDINGS_H
#define CLI_CHECK_FINDINGS_H

#include <jansson.h>

#include "cli/machine.h"

/* The running kernel: its hypervisor, HVO, and the driver. */
json_t *findings_of_kernel(void);

/* This machine as a host of guests. It runs the engines' self-test, in the lab if guests would. */
json_t *findings_of_host(const struct machine *machine);

void findings_print(const json_t *findings);

#endif
