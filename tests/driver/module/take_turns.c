// SPDX-License-Identifier: GPL-2.0-only
/*
 * An emulator with one thread runs a CPU for 100 ms at a time. Meanwhile each other CPU that gets a
 * wake-up stays busy, so the driver may find no idle CPU for the whole of a job. This module lets
 * the other CPUs catch up before each search.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>

/* The emulator changes to the next CPU at each PAUSE instruction of the delay. */
static int let_others_run(struct kprobe *unused, struct pt_regs *regs)
{
	udelay(500);
	return 0;
}

static struct kprobe probe = { .symbol_name = "pvflush:worker_find_cpu",
			       .pre_handler = let_others_run };

static int __init take_turns_init(void)
{
	return register_kprobe(&probe);
}
module_init(take_turns_init);

static void __exit take_turns_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(take_turns_exit);

MODULE_DESCRIPTION("Lets emulated CPUs fall idle for the pvflush tests");
MODULE_LICENSE("GPL");
