// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does a kernel flush wait for a CPU that has interrupts off? Loading this module, on CPU 0 and
 * after the driver, makes one trial: CPU 1 spins until the flush returns or its patience ends.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/smp.h>

#define SPINNING_CPU 1
/* Of the first 64 bits of the set of vCPUs, in a batch. */
#define VCPUS_OFFSET 80
/* CPU 1 may be awake by chance, and is then not named by the hypercall. */
#define MOST_FLUSHES 1000

static bool as_hvo;
module_param(as_hvo, bool, 0);
MODULE_PARM_DESC(as_hvo, "Flush an address of the vmemmap, as HVO does");

static bool late;
module_param(late, bool, 0);
MODULE_PARM_DESC(late, "Begin to spin only once the driver has taken the CPU for asleep");

static uint patience_ms = 1000;
module_param(patience_ms, uint, 0);

static char *outcome = "never spun";
module_param(outcome, charp, 0444);

static struct task_struct *flusher;
static bool spinning, flushed;
static DECLARE_COMPLETION(spun);

static void spin(void *unused)
{
	ktime_t end = ktime_add_ms(ktime_get(), patience_ms);

	WRITE_ONCE(spinning, true);
	while (!READ_ONCE(flushed) && ktime_before(ktime_get(), end))
		cpu_relax();
	outcome = READ_ONCE(flushed) ? "overtaken" : "waited for";
	complete(&spun);
}

static void start_spinning(void)
{
	static call_single_data_t call = CSD_INIT(spin, NULL);

	smp_call_function_single_async(SPINNING_CPU, &call);
	while (!READ_ONCE(spinning))
		cpu_relax();
}

static int before_hypercall(struct kprobe *probe, struct pt_regs *regs)
{
	u64 vcpus = *(const u64 *)(regs->di + VCPUS_OFFSET);

	if (current == READ_ONCE(flusher) && vcpus & BIT_ULL(cpu_physical_id(SPINNING_CPU)))
		start_spinning();
	return 0;
}

static int __init spinner_init(void)
{
	struct kprobe flush = { .symbol_name = "flush_tlb_kernel_range" };
	struct kprobe hypercall = { .symbol_name = "pvflush:hypercall_submit",
				    .pre_handler = before_hypercall };
	unsigned long page =
		(unsigned long)(as_hvo ? pfn_to_page(1024) : (void *)&spun) & PAGE_MASK;
	int error = register_kprobe(&flush);

	if (error)
		return error;
	unregister_kprobe(&flush);
	error = register_kprobe(&hypercall);
	if (error)
		return error;

	if (late)
		WRITE_ONCE(flusher, current);
	else
		start_spinning();

	for (int flushes = 0; flushes < MOST_FLUSHES; flushes++) {
		((void (*)(unsigned long, unsigned long))flush.addr)(page, page + PAGE_SIZE);
		if (READ_ONCE(spinning)) {
			WRITE_ONCE(flusher, NULL);
			WRITE_ONCE(flushed, true);
			wait_for_completion(&spun);
			break;
		}
		msleep(20);
	}
	WRITE_ONCE(flusher, NULL);
	unregister_kprobe(&hypercall);
	return 0;
}
module_init(spinner_init);

static void __exit spinner_exit(void)
{
}
module_exit(spinner_exit);

MODULE_DESCRIPTION("Spins with interrupts off during a flush, for the pvflush tests");
MODULE_LICENSE("GPL");
