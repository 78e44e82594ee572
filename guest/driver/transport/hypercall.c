// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuhotplug.h>
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/percpu.h>

#include "core/stats.h"
#include "transport/hypercall.h"
#include "transport/table.h"
#include "transport/vmm.h"

static DEFINE_PER_CPU(struct pvflush_batch *, cpu_batch);
static int hotplug_state;

int hypercall_require(u32 feature, const char *name, struct reason *why)
{
	const struct transport *transport = transport_in_use();

	if (feature & (PVFLUSH_FEATURE_POPULATE | PVFLUSH_FEATURE_DISCARD))
		transport = &vmm_transport;
	if (!transport)
		return refuse(why, -ENODEV, "no transport carries flushes");
	return transport_check(transport, feature, name, why);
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

static const struct transport *transport_for(const struct pvflush_batch *batch)
{
	u32 type = batch->ops[0].type;

	if (type == PVFLUSH_OP_POPULATE || type == PVFLUSH_OP_DISCARD)
		return &vmm_transport;
	return transport_in_use();
}

enum pvflush_status hypercall_submit(struct pvflush_batch *batch)
{
	const struct transport *transport = transport_for(batch);
	enum pvflush_status status;

	/*
	 * A flush that began before its transport stopped is left to IPIs, and counts as no
	 * failure.
	 */
	if (!transport)
		return PVFLUSH_STATUS_PENDING;

	stat_add(STAT_HYPERCALLS, 1);
	batch->status = PVFLUSH_STATUS_PENDING;
	if (!transport->submit(batch)) {
		stat_add(STAT_HYPERCALL_FAULT, 1);
		pr_warn_once("a hypercall faulted, or the host has stopped serving it\n");
		return PVFLUSH_STATUS_PENDING;
	}

	status = READ_ONCE(batch->status);
	if (status != PVFLUSH_STATUS_OK && status != PVFLUSH_STATUS_AGAIN) {
		stat_add(STAT_HYPERCALL_ERROR, 1);
		pr_warn_once("the hypercall failed with status %u\n", status);
	}
	return status;
}

/* Makes the host forget what it knows about the vCPUs' TLBs. */
static enum pvflush_status submit_reset(void)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	enum pvflush_status status;

	pvflush_batch_add_reset(batch);
	status = hypercall_submit(batch);
	hypercall_end(irq_flags);
	return status;
}

int hypercall_start_flushes(const struct transport *transport, struct reason *why)
{
	enum pvflush_status status;
	int error = transport_start(transport, why);

	if (error)
		return error;

	/* What the host knows may predate a kexec, or a CPU that started while flushes were off. */
	status = submit_reset();
	if (status == PVFLUSH_STATUS_OK)
		return 0;

	transport_stop();
	return refuse(why, -EIO, "the first hypercall failed with status %u", status);
}

/*
 * The INIT signal that starts a CPU changes the CPU's state without the VMM seeing it. A reset this
 * early is enough: the VMM learns about a CPU only from flushes, and none names an offline CPU.
 */
static int before_cpu_starts(unsigned int cpu)
{
	submit_reset();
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
	/* The batches are needed even without a transport, since one may come later. */
	hotplug_state = allocate_batches() ?:
				cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "pvflush:prepare",
							  before_cpu_starts, NULL);
	if (hotplug_state < 0) {
		free_batches();
		return hotplug_state;
	}
	transports_init();
	return 0;
}

void hypercall_exit(void)
{
	transports_exit();
	cpuhp_remove_state_nocalls(hotplug_state);
	free_batches();
}
