/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What can be told about the running kernel, without root and without changing anything: its
 * standing, its hypervisor, HVO, its pools, and the state of the driver and of the host module.
 */
#ifndef CLI_CHECK_KERNEL_H
#define CLI_CHECK_KERNEL_H

#include <jansson.h>
#include <stdint.h>

#include "cli/json_members.h"
#include "shared/lib/error.h"

/* A file or a directory of the driver's in sysfs, such as "features". NULL without the driver. */
static inline json_t *driver_member(const json_t *kernel, const char *name)
{
	return json_object_get(json_object_get(kernel, "driver"), name);
}

static inline bool driver_feature_is_on(const json_t *kernel, const char *feature)
{
	return text_is(driver_member(kernel, "features"), feature, "on");
}

struct cpuid_leaf {
	uint32_t eax, ebx, ecx, edx;
};

struct cpuid_leaf cpuid_read(uint32_t number);
/* Only for a guest: the first leaf of the hypervisor that has this @name, or 0. */
uint32_t cpuid_first_leaf_of(const char name[static 12]);

/* Fails, with the reason, unless the running kernel is checked or qualified. */
int running_kernel_may_enable_hvo(struct error *error);

/*
 * The caller owns the result. "support" names the standing. "hvo_fault" is text or null, and so is
 * "qualifying", which says how far pvflush-qualify.service has got with an unchecked kernel.
 */
json_t *findings_of_kernel(void);
/* Whether the feature is off although a switch asks for it. */
bool driver_refuses(const json_t *kernel, const char *feature);

#endif
