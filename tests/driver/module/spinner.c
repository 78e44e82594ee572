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
/* Of the first 64 bits of the set of vCPUs, in a batch. */
#define VCPUS_OFFSET 80
/* CPU 1 may be awake by chance, and is then not named by the hypercall. */
#define MOST_TRIES 1000

typedef void any_function(unsigned long first, unsigned long second);

/* Under IBT, a kprobe's address is no target for a call through a pointer. These are direct. */
DEFINE_STATIC_CALL_NULL(spinner_broadcast, any_function);
DEFINE_STATIC_CALL_NULL(spinner_undo, any_function);

static char *function = "flush_tlb_kernel_range";
module_param(function, charp, 0);
MODULE_PARM_DESC(function, "What broadcasts. It takes a range, a page and a count, or nothing");

static bool as_hvo;
module_param(as_hvo, bool, 0);
MODULE_PARM_DESC(as_hvo, "Flush an address of the vmemmap, as HVO does");

static bool late;
module_param(late, bool, 0);
MODULE_PARM_DESC(late, "Begin to spin only once the driver has taken the CPU for asleep");

static bool fooled;
module_param(fooled, bool, 0);
MODULE_PARM_DESC(fooled, "The control: have the driver see the spinning CPU as asleep");

static uint patience_ms = 1000;
module_param(patience_ms, uint, 0);

static char *outcome = "never spun";
module_param(outcome, charp, 0444);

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

/* Only for our own broadcast, which nothing depends on. Zero has after_look() called. */
static int before_look(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return !(fooled && current == READ_ONCE(caller) && (int)regs->di == SPINNING_CPU &&
		 READ_ONCE(spinning));
}

static int after_look(struct kretprobe_instance *call, struct pt_regs *regs)
{
	regs_set_return_value(regs, true);
	return 0;
}

static struct kprobe hypercall = { .symbol_name = "pvflush:hypercall_submit",
				   .pre_handler = before_hypercall };
static struct kretprobe look = { .kp.symbol_name = "pvflush:is_asleep",
				 .entry_handler = before_look,
				 .handler = after_look };

static any_function *find_function(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);
	return (any_function *)probe.addr;
}

/* set_memory_*() broadcasts only a change, so the page's protection goes back before each try. */
static void try(bool undo, unsigned long page)
{
	if (undo)
		static_call(spinner_undo)(page, 1);
	if (!late)
		start_spinning();
	WRITE_ONCE(caller, current);
	static_call(spinner_broadcast)(page, undo ? 1 : page + PAGE_SIZE);
	WRITE_ONCE(caller, NULL);
}

static int __init spinner_init(void)
{
	any_function *broadcast = find_function(function);
	any_function *undo =
		strcmp(function, "set_memory_rw") ? NULL : find_function("set_memory_ro");
	unsigned long memory = __get_free_page(GFP_KERNEL);
	unsigned long page = as_hvo ? (unsigned long)pfn_to_page(1024) & PAGE_MASK : memory;
	int error = broadcast && memory ? register_kretprobe(&look) : -ENOENT;

	if (error)
		goto free;
	error = late ? register_kprobe(&hypercall) : 0;
	if (error)
		goto unregister;

	static_call_update(spinner_broadcast, broadcast);
	static_call_update(spinner_undo, undo);
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		try(undo, page);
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
	unregister_kretprobe(&look);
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
