// SPDX-License-Identifier: GPL-2.0-only
/*
 * spare=text. The kernel patches an instruction in three steps: it writes an INT3 over the first
 * byte, then the other bytes, and then the first. After each step, a broadcast makes every CPU drop
 * the instructions that it has fetched. A VMM can promise to do that for the sleepers.
 *
 * The last broadcast also waits for any CPU that has trapped on the INT3. Afterwards the kernel
 * forgets the patch, and such a trap would be fatal. A trap does not mark a CPU as awake. So if an
 * INT3 is taken out of code that runs while a CPU counts as asleep, every CPU gets its IPI.
 */
#include <linux/cpuidle.h>
#include <linux/sched.h>
#include <linux/string.h>

#include <asm/text-patching.h>

#include "shared/kernel/hooks.h"
#include "core/stats.h"
#include "core/support.h"
#include "broadcast/cross_calls.h"
#include "transport/hypercall.h"
#include "broadcast/sleepers.h"
#include "broadcast/spare.h"

typedef void text_poke_f(void *target, const void *source, size_t length);

/* The code that can run while a CPU counts as asleep: the idle loop, and interrupt entry. */
static struct code_range noinstr_text, entry_text, static_call_trampolines;
static struct hook_set *installed;

/*
 * The task whose next broadcast must reach every CPU. It holds text_mutex from its write to that
 * broadcast, so there is only one such task. A flag would not do, because uprobes send the same
 * broadcast without the mutex.
 */
static struct task_struct *waking_patcher;

static bool contains(const struct code_range *range, unsigned long address)
{
	return address >= range->start && address < range->end;
}

static bool runs_while_asleep(unsigned long address)
{
	return contains(&noinstr_text, address) || contains(&entry_text, address) ||
	       contains(&static_call_trampolines, address);
}

DEFINE_HOOK(void *, __text_poke,
	    (text_poke_f * write, void *address, const void *source, size_t length),
	    (write, address, source, length))
{
	if (runs_while_asleep((unsigned long)address) && *(const u8 *)address == INT3_INSN_OPCODE)
		WRITE_ONCE(waking_patcher, current);
	return call_original(__text_poke)(write, address, source, length);
}

static const struct hook hooks[] = { HOOK(__text_poke), {} };

/* A cpuidle driver may run ordinary code after the CPU has gone to sleep. haltpoll does not. */
static bool idles_in_unknown_code(void)
{
	const struct cpuidle_driver *driver;
	bool unknown;

	/* Unregistering a cpuidle driver waits for a grace period. */
	rcu_read_lock();
	driver = cpuidle_get_driver();
	unknown = driver && strcmp(driver->name, "haltpoll") != 0;
	rcu_read_unlock();
	return unknown;
}

static bool handle_sync_core(struct cross_call *call)
{
	if (!is_broadcast(call))
		return false;

	if (cmpxchg(&waking_patcher, current, NULL) == current || idles_in_unknown_code()) {
		stat_add(STAT_TEXT_IDLE_CODE, 1);
		stat_add(STAT_INTERRUPTED_TEXT, num_online_cpus() - 1);
		return false;
	}
	return broadcast_sparing_sleepers(BROADCAST_TEXT, FULL_FLUSH, call->function,
					  call->argument);
}

static struct cross_call_filter filter = { "do_sync_core", handle_sync_core };

static int find_section(const char *start, const char *end, struct code_range *range,
			struct reason *why)
{
	return symbol_find(start, &range->start, why) ?: symbol_find(end, &range->end, why);
}

static int find_code_that_runs_while_asleep(struct reason *why)
{
	unsigned long idle_text;
	int error = find_section("__noinstr_text_start", "__noinstr_text_end", &noinstr_text, why);

	error = error ?: find_section("__entry_text_start", "__entry_text_end", &entry_text, why);
	error = error ?:
			find_section("__static_call_text_start", "__static_call_text_end",
				     &static_call_trampolines, why);
	error = error ?: symbol_find("__cpuidle_text_start", &idle_text, why);
	if (error || contains(&noinstr_text, idle_text))
		return error;
	return refuse(why, -EOPNOTSUPP, "this kernel runs ordinary code while a CPU is idle");
}

int spare_text_start(struct reason *why)
{
	int error = hypercall_require(PVFLUSH_FEATURE_SERIALISE, "serialising flushes", why);

	error = error ?: support_check_reviewed(why);
	error = error ?: find_code_that_runs_while_asleep(why);
	/*
	 * The hook on the writes is in place for as long as the filter is. Installing or removing a
	 * hook takes text_mutex, so the hook sees all the writes of a patch, or none.
	 */
	error = error ?: hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (error)
		return error;

	error = cross_calls_add_filter(&filter, why);
	if (error)
		hooks_remove(installed);
	return error;
}

void spare_text_stop(void)
{
	cross_calls_remove_filter(&filter);
	hooks_remove(installed);
}
