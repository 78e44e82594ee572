// SPDX-License-Identifier: GPL-2.0-only
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/timekeeping.h>

#include "shared/kernel/symbols.h"
#include "broadcast/timer.h"

/* flush_tlb_kernel_range(). Unlike call_original(), this call meets the hook if there is one. */
DEFINE_KERNEL_CALL(void, timed_flush, (unsigned long start, unsigned long end));

static struct dentry *directory;

static int flush_ns_show(struct seq_file *file, void *unused)
{
	unsigned long page = (unsigned long)&directory & PAGE_MASK;
	u64 start = ktime_get_ns();

	kernel_call(timed_flush)(page, page + PAGE_SIZE);
	seq_printf(file, "%llu\n", ktime_get_ns() - start);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(flush_ns);

void flush_timer_init(void)
{
	static const struct symbol flush =
		KERNEL_FUNCTION_AS(timed_flush, "flush_tlb_kernel_range");
	struct reason why;

	if (symbols_bind(&flush, 1, &why))
		return;
	directory = debugfs_create_dir("pvflush", NULL);
	debugfs_create_file("flush_ns", 0400, directory, NULL, &flush_ns_fops);
}

void flush_timer_exit(void)
{
	debugfs_remove(directory);
}
