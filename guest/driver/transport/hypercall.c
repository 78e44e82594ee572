// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuhotplug.h>
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/percpu.h>

#include <asm/msr.h>

#include "core/stats.h"
#include "core/support.h"
#include "transport/cpuid.h"
#include "transport/hypercall.h"
#include "transport/hyperv.h"

/*
 * What Hyper-V's call stands in for. It is cheap, since the host's kernel serves it with a mark for
 * each sleeper. It promises nothing beyond the flush.
 */
#define HYPERV_FEATURES (PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_CHEAP_FLUSH)

/* Set once, at load. Without features, why_absent says what is missing. */
static u32 vmm_features;
static u32 vmm_msr;
static struct reason why_absent;

static DEFINE_PER_CPU(struct pvflush_batch *, cpu_batch);
static int hotplug_state;

static int discover(struct reason *why)
{
	u32 base, version, features, unused;
	int error = support_check_kernel(why);

	if (error)
		return error;

	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return refuse(why, -ENODEV, "this machine is not virtual");

	base = cpuid_base_hypervisor(PVFLUSH_CPUID_SIGNATURE, PVFLUSH_CPUID_INFO);
	if (!base)
		return refuse(why, -ENODEV, "the VMM does not offer the pvflush hypercall");

	cpuid(base + PVFLUSH_CPUID_INFO, &version, &features, &vmm_msr, &unused);
	if (version < PVFLUSH_ABI_VERSION)
		return refuse(why, -ENODEV, "the VMM serves version %u of the hypercall, not %u",
			      version, PVFLUSH_ABI_VERSION);
	if (!features)
		return refuse(why, -ENODEV, "the VMM serves no operation of the hypercall");

	vmm_features = features;
	return 0;
}

bool hypercall_has(u32 feature)
{
	return feature & (vmm_features ?: hyperv_is_on() ? HYPERV_FEATURES : 0);
}

int hypercall_require(u32 feature, const char *name, struct reason *why)
{
	if (hypercall_has(feature))
		return 0;
	if (vmm_features)
		return refuse(why, -ENODEV, "the VMM's hypercall does not serve %s", name);

	/* Whoever asked for Hyper-V wants to know what stands in its way. */
	if (!(feature & HYPERV_FEATURES) || !features_get_switch(SWITCH_HYPERV))
		return refuse(why, -ENODEV, "%s", why_absent.text);
	if (!hyperv_is_usable(FEATURE_HYPERV, why))
		return -ENODEV;
	return refuse(why, -ENODEV, "the Hyper-V flush did not start; features/hyperv says why");
}

struct pvflush_batch *hypercall_begin(unsigned long *irq_flags)
{
	struct pvflush_batch *batch;

	local_irq_save(*irq_flags);
	batch = __this_cpu_read(cpu_batch);
	pvflush_batch_init(batch);
	return batch;
}

void hypercall_end(unsigned long irq_flags)
{
	local_irq_restore(irq_flags);
}

enum pvflush_status hypercall_submit(struct pvflush_batch *batch)
{
	phys_addr_t address = __pa(batch);
	enum pvflush_status status;

	/* Hyper-V was switched off under a flush in progress. That is no fault; IPIs take over. */
	if (!vmm_features && !hyperv_is_on())
		return PVFLUSH_STATUS_PENDING;

	stat_add(STAT_HYPERCALLS, 1);
	batch->status = PVFLUSH_STATUS_PENDING;

	/* The exit to the VMM orders every earlier store, and the asm is a compiler barrier. */
	if (!vmm_features) {
		batch->status = hyperv_flush(batch);
	} else if (wrmsr_safe(vmm_msr, lower_32_bits(address), upper_32_bits(address))) {
		stat_add(STAT_HYPERCALL_FAULT, 1);
		pr_warn_once("the hypercall faulted\n");
		return PVFLUSH_STATUS_PENDING;
	}

	status = READ_ONCE(batch->status);
	if (status != PVFLUSH_STATUS_OK && status != PVFLUSH_STATUS_AGAIN) {
		stat_add(STAT_HYPERCALL_ERROR, 1);
		pr_warn_once("the hypercall failed with status %u\n", status);
	}
	return status;
}

enum pvflush_status hypercall_reset(void)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	enum pvflush_status status;

	pvflush_batch_add_reset(batch);
	status = hypercall_submit(batch);
	hypercall_end(irq_flags);
	return status;
}

/*
 * The INIT that starts a CPU changes its state unseen by the VMM. No flush names the CPU from
 * here until it is online, so the VMM learns nothing new about it before then.
 */
static int before_cpu_starts(unsigned int cpu)
{
	if (vmm_features & PVFLUSH_FEATURE_FLUSH)
		hypercall_reset();
	return 0;
}

static void free_batches(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		free_page((unsigned long)per_cpu(cpu_batch, cpu));
}

static int allocate_batches(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct page *page = alloc_pages_node(cpu_to_node(cpu), GFP_KERNEL | __GFP_ZERO, 0);

		if (!page)
			return -ENOMEM;
		per_cpu(cpu_batch, cpu) = page_address(page);
	}
	return 0;
}

int hypercall_init(void)
{
	/* The batches are needed either way, as Hyper-V may be switched on later. */
	discover(&why_absent);
	hotplug_state = allocate_batches() ?:
				cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "pvflush:prepare",
							  before_cpu_starts, NULL);
	if (hotplug_state < 0) {
		free_batches();
		return hotplug_state;
	}
	hyperv_watch();
	return 0;
}

void hypercall_exit(void)
{
	hyperv_unwatch();
	cpuhp_remove_state_nocalls(hotplug_state);
	free_batches();
}
