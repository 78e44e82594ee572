// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does a broadcast wait for a CPU that has interrupts off? Loading this module, on CPU 0 and after
 * the driver, makes one trial: CPU 1 spins until the broadcast returns or its patience ends.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/static_call.h>

#define SPINNING_CPU 1
/* offsetof(struct pvflush_batch, vcpus) */
#define VCPUS_OFFSET 80
/*
 * With late=1, a try fails if CPU 1 happens to be awake, since the hypercall does not name it then.
 */
#define MOST_TRIES 1000

typedef void any_function(unsigned long first, unsigned long second);

/* Static calls, since under IBT a call through a pointer to a kprobe's address would fault. */
DEFINE_STATIC_CALL_NULL(spinner_broadcast, any_function);
DEFINE_STATIC_CALL_NULL(spinner_undo, any_function);

static char *function = "flush_tlb_kernel_range";
module_param(function, charp, 0);
MODULE_PARM_DESC(
	function,
	"The kernel function that broadcasts: a flush, set_memory_rw, or one without arguments");

static uint vmemmap_pages;
module_param(vmemmap_pages, uint, 0);
MODULE_PARM_DESC(vmemmap_pages, "Flush this many pages of the vmemmap, as HVO does");

static bool late;
module_param(late, bool, 0);
MODULE_PARM_DESC(late, "Begin to spin only once the driver has taken the CPU for asleep");

static bool fooled;
module_param(fooled, bool, 0);
MODULE_PARM_DESC(fooled, "The control: have the driver see the spinning CPU as asleep");

static uint patience_ms = 1000;
module_param(patience_ms, uint, 0);
MODULE_PARM_DESC(patience_ms, "How long CPU 1 spins if the broadcast does not return");

static char *outcome = "never spun";
module_param(outcome, charp, 0444);
MODULE_PARM_DESC(outcome, "The result: CPU 1 was 'waited for' or 'overtaken'");

static struct task_struct *caller;
static bool spinning, returned;
static DECLARE_COMPLETION(spun);

static void spin(void *unused)
{
	ktime_t end = ktime_add_ms(ktime_get(), patience_ms);

	WRITE_ONCE(spinning, true);
	while (!READ_ONCE(returned) && ktime_before(ktime_get(), end))
		cpu_relax();
	outcome = READ_ONCE(returned) ? "overtaken" : "waited for";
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

	if (current == READ_ONCE(caller) && !READ_ONCE(spinning) &&
	    vcpus & BIT_ULL(cpu_physical_id(SPINNING_CPU)))
		start_spinning();
	return 0;
}

/*
 * Returns 0, so that after_is_asleep() runs, only in this module's broadcast, which nothing relies
 * on.
 */
static int before_is_asleep(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return !(fooled && current == READ_ONCE(caller) && (int)regs->di == SPINNING_CPU &&
		 READ_ONCE(spinning));
}

static int after_is_asleep(struct kretprobe_instance *call, struct pt_regs *regs)
{
	regs_set_return_value(regs, true);
	return 0;
}

static struct kprobe hypercall = { .symbol_name = "pvflush:hypercall_submit",
				   .pre_handler = before_hypercall };
static struct kretprobe is_asleep = { .kp.symbol_name = "pvflush:is_asleep",
				      .entry_handler = before_is_asleep,
				      .handler = after_is_asleep };

static any_function *find_function(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);
	return (any_function *)probe.addr;
}

/* set_memory_*() broadcasts only a change, so the page's protection goes back before each try. */
static void try_broadcast(bool undo, unsigned long page)
{
	if (undo)
		static_call(spinner_undo)(page, 1);
	if (!late)
		start_spinning();
	WRITE_ONCE(caller, current);
	static_call(spinner_broadcast)(page, undo ? 1 : page + (vmemmap_pages ?: 1) * PAGE_SIZE);
	WRITE_ONCE(caller, NULL);
}

static int __init spinner_init(void)
{
	any_function *broadcast = find_function(function);
	any_function *undo =
		strcmp(function, "set_memory_rw") ? NULL : find_function("set_memory_ro");
	unsigned long memory = __get_free_page(GFP_KERNEL);
	unsigned long page = vmemmap_pages ? (unsigned long)pfn_to_page(1024) & PAGE_MASK : memory;
	int error = broadcast && memory ? register_kretprobe(&is_asleep) : -ENOENT;

	if (error)
		goto free;
	error = late ? register_kprobe(&hypercall) : 0;
	if (error)
		goto unregister;

	static_call_update(spinner_broadcast, broadcast);
	static_call_update(spinner_undo, undo);
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		try_broadcast(undo, page);
		if (READ_ONCE(spinning)) {
			WRITE_ONCE(returned, true);
			wait_for_completion(&spun);
			break;
		}
		msleep(20);
	}
	if (late)
		unregister_kprobe(&hypercall);
unregister:
	unregister_kretprobe(&is_asleep);
free:
	free_page(memory);
	return error;
}
module_init(spinner_init);

static void __exit spinner_exit(void)
{
}
module_exit(spinner_exit);

MODULE_DESCRIPTION("Spins with interrupts off during a broadcast, for the pvflush tests");
MODULE_LICENSE("GPL");
