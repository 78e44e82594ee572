/* SPDX-License-Identifier: GPL-2.0-only */
/* Which flush hypercalls this machine could get, as far as CPUID tells without the driver. */
#ifndef CLI_PROFILE_HYPERVISOR_H
#define CLI_PROFILE_HYPERVISOR_H

#include <jansson.h>

/*
 * Adds two flags to @kernel, which is from findings_of_kernel(): "under_kvm", where the host module
 * could serve, and "hyperv_usable", where the driver would accept hyperv=1.
 */
void hypervisor_add_findings(json_t *kernel);

#endif
