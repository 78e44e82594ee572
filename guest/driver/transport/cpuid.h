/* SPDX-License-Identifier: GPL-2.0-only */
/* cpuid() and cpuid_base_hypervisor(), wherever this kernel has them. */
#ifndef PVFLUSH_CPUID_H
#define PVFLUSH_CPUID_H

#include <linux/version.h>

#include <asm/processor.h>
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
#include <asm/cpuid/api.h>
#else
#define cpuid_base_hypervisor hypervisor_cpuid_base
#endif

#endif
