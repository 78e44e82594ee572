// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stale-read test inside Linux, through flush_tlb_kernel_range(). For test guests only.
 *
 * A process that reads /proc/pvflush_victim gets kernel pages of its own, the probes, and
 * stays in the kernel to check them. One that reads /proc/pvflush_remap moves the probes
 * round after round, and gets the counts.
 *
 * The probes' page tables are private to each victim. In the kernel's shared ones, the
 * caller's own flush would repair the host's shadow pages for all, and hide a lost flush.
 */
#include <linux/context_tracking_state.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/static_call.h>

#include <asm/tlbflush.h>

#ifdef RCU_DYNTICKS_IDX
#define CT_RCU_WATCHING RCU_DYNTICKS_IDX
#endif

/* Only Xen uses this range of kernel addresses, so the probes can have it. */
#define PROBES	     GUARD_HOLE_BASE_ADDR
#define TABLES_ORDER 2
#define FRAMES_ORDER 8
#define FRAME_COUNT  (1U << FRAMES_ORDER)
#define MAX_VICTIMS  16
#define MOST_TRIES   50

/* FEW_PAGES get a ranged flush from the kernel, and MANY_PAGES a full one. */
#define FEW_PAGES  4
#define MANY_PAGES 64

static unsigned int victims = 2, rounds = 50;
module_param(victims, uint, 0644);
module_param(rounds, uint, 0644);
static bool local_flush_only;
module_param(local_flush_only, bool, 0644);
MODULE_PARM_DESC(local_flush_only, "The negative control");
static bool by_set_memory;
module_param(by_set_memory, bool, 0644);
MODULE_PARM_DESC(by_set_memory, "Flush only what a change to another page's protection flushes");

/* Not every kernel exports these functions, so they are found by name. */
void flush_all_prototype(void);
DEFINE_STATIC_CALL_NULL(flush_all, flush_all_prototype);
void flush_range_prototype(unsigned long start, unsigned long end);
DEFINE_STATIC_CALL_NULL(flush_range, flush_range_prototype);
int protect_prototype(unsigned long start, int pages);
DEFINE_STATIC_CALL_NULL(make_read_only, protect_prototype);
DEFINE_STATIC_CALL_NULL(make_writable, protect_prototype);

static DECLARE_WAIT_QUEUE_HEAD(progress);
static unsigned long frames;
static int sleeper_cpu;
static u64 *probe_ptes[MAX_VICTIMS];
static atomic_t joined, answers, published;
static atomic_t reads, stale_spinning, stale_halted;

static unsigned int pages_in(unsigned int round)
{
	return round % 2 ? FEW_PAGES : MANY_PAGES;
}

static void map_probes(u64 *ptes, unsigned int round)
{
	for (unsigned int page = 0; page < pages_in(round); page++) {
		unsigned long frame = frames + (round + page) % FRAME_COUNT * PAGE_SIZE;

		/* Global, unless PTI is on. */
		WRITE_ONCE(ptes[page], __pa(frame) | pgprot_val(PAGE_KERNEL));
	}
}

static unsigned int count_stale(unsigned int round)
{
	unsigned int stale = 0;

	for (unsigned int page = 0; page < pages_in(round); page++)
		stale += READ_ONCE(*(u32 *)(PROBES + page * PAGE_SIZE)) !=
			 (round + page) % FRAME_COUNT;
	return stale;
}

static void flush_this_cpu(void)
{
	preempt_disable();
	static_call(flush_all)();
	preempt_enable();
}

static u64 *top_entry(void)
{
	return (u64 *)pgd_offset(current->mm, PROBES);
}

/* PROBES has index 0 at every level but the top. Returns the last level. */
static u64 *link_tables(u64 *tables)
{
	unsigned int last = pgtable_l5_enabled() ? 3 : 2;

	for (unsigned int level = 0; level < last; level++)
		tables[level * PTRS_PER_PTE] =
			__pa(&tables[(level + 1) * PTRS_PER_PTE]) | _KERNPG_TABLE;
	map_probes(&tables[last * PTRS_PER_PTE], 0);
	WRITE_ONCE(*top_entry(), __pa(tables) | _KERNPG_TABLE);
	return &tables[last * PTRS_PER_PTE];
}

static void answer(void)
{
	/*
	 * Fully ordered, and pairs with remap_show(): the victim's reads end before the next remap.
	 */
	atomic_inc_return(&answers);
	wake_up_all(&progress);
}

static void await_round(unsigned int round, bool spin)
{
	while (spin && atomic_read_acquire(&published) < round)
		cond_resched();
	wait_event(progress, atomic_read_acquire(&published) >= round);
}

/* The first victim spins. The others sleep, so that their CPUs halt. */
static int victim_show(struct seq_file *file, void *unused)
{
	u64 *tables = (u64 *)__get_free_pages(GFP_KERNEL | __GFP_ZERO, TABLES_ORDER);
	unsigned int index = atomic_inc_return(&joined) - 1;

	if (!tables)
		return -ENOMEM;
	if (index)
		sleeper_cpu = raw_smp_processor_id();
	probe_ptes[index % MAX_VICTIMS] = link_tables(tables);
	count_stale(0);
	answer();
	for (unsigned int round = 1; round <= rounds; round++) {
		await_round(round, !index);
		atomic_add(count_stale(round), index ? &stale_halted : &stale_spinning);
		atomic_add(pages_in(round), &reads);
		answer();
	}
	/* The tables are unlinked and flushed before they are freed. */
	WRITE_ONCE(*top_entry(), 0);
	flush_this_cpu();
	free_pages((unsigned long)tables, TABLES_ORDER);
	return 0;
}

/*
 * Waits until the sleeping victim's CPU is idle, since only then does the driver leave its flush to
 * the VMM. Returns the CPU's context-tracking state, which changes at each wake-up.
 */
static int await_sleeper(void)
{
	const atomic_t *state = &per_cpu_ptr(&context_tracking, sleeper_cpu)->state;
	int seen;

	while ((seen = atomic_read(state)) & CT_RCU_WATCHING)
		usleep_range(100, 200);
	return seen;
}

/*
 * If a tick wakes the sleeper, it gets an IPI that flushes only the protected page, and the probes
 * stay stale by right. So this repeats until the CPU has slept throughout.
 */
static void protect_while_asleep(void)
{
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		int before = await_sleeper();

		static_call(make_read_only)(frames, 1);
		static_call(make_writable)(frames, 1);
		if (await_sleeper() == before)
			return;
	}
}

static void flush_probes(unsigned int round)
{
	await_sleeper();
	if (local_flush_only)
		flush_this_cpu();
	else if (by_set_memory)
		protect_while_asleep();
	else
		static_call(flush_range)(PROBES, PROBES + pages_in(round) * PAGE_SIZE);
}

static int remap_show(struct seq_file *file, void *unused)
{
	if (victims > MAX_VICTIMS)
		return -EINVAL;

	for (unsigned int round = 1;; round++) {
		wait_event(progress, atomic_read_acquire(&answers) == round * victims);
		if (round > rounds)
			break;
		/*
		 * In half of the rounds an extra flush comes first, so that the real one meets CPUs
		 * that have not run since their last flush, which the VMM may skip.
		 */
		if (round % 4 < 2)
			flush_probes(round);
		for (unsigned int i = 0; i < victims; i++)
			map_probes(probe_ptes[i], round);
		flush_probes(round);
		/*
		 * Pairs with await_round(): a victim that sees the round also sees its page tables.
		 */
		atomic_set_release(&published, round);
		wake_up_all(&progress);
	}
	seq_printf(file, "%d %d %d\n", atomic_xchg(&reads, 0), atomic_xchg(&stale_spinning, 0),
		   atomic_xchg(&stale_halted, 0));
	atomic_set(&joined, 0);
	atomic_set(&answers, 0);
	atomic_set(&published, 0);
	return 0;
}

static void *find_function(const char *name)
{
	struct kprobe lookup = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&lookup))
		return NULL;
	unregister_kprobe(&lookup);
	return lookup.addr;
}

static int __init stale_init(void)
{
	typeof(&flush_all_prototype) all = find_function("__flush_tlb_all");
	typeof(&flush_range_prototype) range = find_function("flush_tlb_kernel_range");
	typeof(&protect_prototype) read_only = find_function("set_memory_ro");
	typeof(&protect_prototype) writable = find_function("set_memory_rw");

	if (!all || !range || !read_only || !writable)
		return -ENOENT;
	static_call_update(flush_all, all);
	static_call_update(flush_range, range);
	static_call_update(make_read_only, read_only);
	static_call_update(make_writable, writable);

	frames = __get_free_pages(GFP_KERNEL, FRAMES_ORDER);
	if (!frames)
		return -ENOMEM;
	for (u32 frame = 0; frame < FRAME_COUNT; frame++)
		*(u32 *)(frames + frame * PAGE_SIZE) = frame;
	proc_create_single("pvflush_victim", 0400, NULL, victim_show);
	proc_create_single("pvflush_remap", 0400, NULL, remap_show);
	return 0;
}
module_init(stale_init);

MODULE_DESCRIPTION("Looks for stale TLB entries after kernel flushes");
MODULE_LICENSE("GPL");
