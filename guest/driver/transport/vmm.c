// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include <asm/msr.h>

#include "transport/cpuid.h"
#include "transport/vmm.h"

/* Set once, at load. If offered_features is 0, why_absent says what is missing. */
static u32 offered_features;
static u32 hypercall_msr;
static struct reason why_absent;

static u32 read_features(struct reason *why)
{
	u32 base, version, features, unused;

	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return refuse(why, 0, "this machine is not virtual");

	base = cpuid_base_hypervisor(PVFLUSH_CPUID_SIGNATURE, PVFLUSH_CPUID_INFO);
	if (!base)
		return refuse(why, 0, "the VMM does not offer the pvflush hypercall");

	cpuid(base + PVFLUSH_CPUID_INFO, &version, &features, &hypercall_msr, &unused);
	if (version < PVFLUSH_ABI_VERSION)
		return refuse(why, 0, "the VMM serves version %u of the hypercall, not %u", version,
			      PVFLUSH_ABI_VERSION);
	if (!features)
		return refuse(why, 0, "the VMM serves no operation of the hypercall");
	return features;
}

static void vmm_init(void)
{
	offered_features = read_features(&why_absent);
}

static u32 vmm_probe(struct reason *why)
{
	if (!offered_features)
		*why = why_absent;
	return offered_features;
}

/* The exit to the VMM orders every earlier store, and the asm is a compiler barrier. */
static bool vmm_submit(struct pvflush_batch *batch)
{
	phys_addr_t address = __pa(batch);

	return !wrmsr_safe(hypercall_msr, lower_32_bits(address), upper_32_bits(address));
}

const struct transport vmm_transport = {
	.name = "pvflush",
	.description = "the VMM serves the pvflush hypercall",
	.init = vmm_init,
	.probe = vmm_probe,
	.submit = vmm_submit,
};
