// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts IPIs where they are sent, since the process and its stack are known there. A broadcast
 * costs one update of one map however many CPUs it reaches, and nothing runs on the targets.
 * The end of the file samples the zeroing of pages.
 */
#include <stdbool.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "cli/profile/record.h"

/* The members that we read. libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_io_accounting {
	__u64 syscw;
};

struct task_struct {
	struct task_struct *group_leader;
	char comm[RECORD_COMM_SIZE];
	unsigned long min_flt;
	struct task_io_accounting ioac;
};

struct rq {
	struct task_struct *curr, *idle;
};

struct pt_regs {
	unsigned long ax, ip, cs;
};

struct llist_node {
	struct llist_node *next;
};

struct llist_head {
	struct llist_node *first;
};

struct __call_single_node {
	unsigned int u_flags;
};

/* This starts with its list node. A struct irq_work has its function at the same offset. */
struct __call_single_data {
	struct __call_single_node node;
	void *func;
};
#pragma clang attribute pop

#define CSD_TYPE_MASK 0xf0
#define CSD_TYPE_SYNC 0x10
#define CSD_TYPE_TTWU 0x30

#define MAX_QUEUE_LENGTH 8192
#define BITS_PER_WORD	 64
#define THREAD_SLOTS	 1024
#define ZEROING_STACKS	 4096

#define USER_PRIVILEGE 3 /* in the register cs */
#define REP_STOSB      0xaaf3
#define REP_STOSQ      0xab48f3
#define REP_STOSQ_SIZE 3

extern const struct rq runqueues __ksym;
extern struct pt_regs *const __irq_regs __ksym;
extern const struct llist_head call_single_queue __ksym;

char licence[] SEC("license") = "GPL";
struct record_state state;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct record_origin);
	__type(value, struct record_counts);
} counts SEC(".maps");

/*
 * The name of each address, looked up when it is first seen: /proc/kallsyms may hide addresses, and
 * a module may be gone by the end.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, RECORD_MAX_SYMBOLS);
	__type(key, __u64);
	__type(value, char[RECORD_SYMBOL_SIZE]);
} symbols SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, THREAD_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} last_calls SEC(".maps");

struct targets {
	__u32 count, idle;
	__u32 last;
};

static __noinline const char *name_symbol(__u64 address)
{
	const char *known = bpf_map_lookup_elem(&symbols, &address);
	char name[RECORD_SYMBOL_SIZE] = { 0 };

	if (known)
		return known;
	bpf_snprintf(name, sizeof(name), "%ps", &address, sizeof(address));
	bpf_map_update_elem(&symbols, &address, name, BPF_NOEXIST);
	return bpf_map_lookup_elem(&symbols, &address);
}

static __always_inline void add_target(struct targets *targets, __u32 cpu)
{
	const struct rq *queue = bpf_per_cpu_ptr(&runqueues, cpu);

	targets->count++;
	targets->last = cpu;
	if (queue && queue->curr == queue->idle)
		targets->idle++;
}

/*
 * The kernel does not number a task's system calls, and a hook on each would slow the machine. But
 * between two that get or free huge pages, a task nearly always ends a write or takes a fault.
 */
static __always_inline bool is_in_same_system_call(const struct task_struct *task)
{
	__u32 thread = bpf_get_current_pid_tgid(), slot = thread % THREAD_SLOTS;
	__u64 *last = bpf_map_lookup_elem(&last_calls, &slot);
	__u64 call = ((__u64)thread << 32) + task->min_flt;
	bool same;

	if (!last)
		return false;
#ifdef __bpf__ /* The linter reads this file as the host's code, which has no such test. */
	if (bpf_core_field_exists(task->ioac.syscw))
		call += task->ioac.syscw;
#endif
	same = *last == call;
	*last = call;
	return same;
}

static __always_inline void count(struct record_origin *origin, const struct targets *targets)
{
	const struct task_struct *task = (void *)bpf_get_current_task_btf();
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	struct record_counts *total;

	/* Each CPU's idle task has a name of its own, and only its interrupts send anything. */
	if (pid)
		bpf_probe_read_kernel_str(origin->process, sizeof(origin->process),
					  task->group_leader->comm);
	else
		__builtin_memcpy(origin->process, "(interrupts)", sizeof("(interrupts)"));

	total = bpf_map_lookup_elem(&counts, origin);
	if (!total) {
		struct record_counts first;

		/* The verifier wants the padding set too. */
		__builtin_memset(&first, 0, sizeof(first));
		first.pid = pid;
		if (!bpf_map_update_elem(&counts, origin, &first, BPF_NOEXIST))
			for (int i = 0; i < RECORD_FRAMES && origin->frames[i]; i++)
				name_symbol(origin->frames[i]);
		total = bpf_map_lookup_elem(&counts, origin);
	}
	if (!total) {
		__sync_fetch_and_add(&state.without_room, targets->count);
		return;
	}

	__sync_fetch_and_add(&total->ipis, targets->count);
	__sync_fetch_and_add(&total->woke_idle, targets->idle);
	if (origin->frames[0] && is_in_same_system_call(task))
		__sync_fetch_and_add(&total->repeated, targets->count);
	if (total->pid != pid)
		total->pid = 0;
}

static long step_to_older_call(__u32 index, void *argument)
{
	struct llist_node **node = argument, *newer = *node;
	struct llist_node *older = BPF_CORE_READ(newer, next);

	if (older)
		*node = older;
	return !older;
}

/*
 * The kernel sends an IPI only for a call that has found the target's queue empty, so ours is the
 * oldest there. NULL if the target has happened to empty its queue in the moment since.
 */
static __always_inline struct __call_single_data *oldest_call(__u32 cpu)
{
	const struct llist_head *queue = bpf_per_cpu_ptr(&call_single_queue, cpu);
	struct llist_node *node = queue ? BPF_CORE_READ(queue, first) : NULL;

	if (node)
		bpf_loop(MAX_QUEUE_LENGTH, step_to_older_call, &node, 0);
	return (void *)node;
}

static __always_inline void count_call(void *context, const struct targets *targets)
{
	static const char user_flush[] = "flush_tlb_func";
	/* The last target's call was queued last, and so is the likeliest to be there still. */
	struct __call_single_data *call = oldest_call(targets->last);
	struct record_origin origin = { .function = RECORD_WAKE_UP };
	unsigned int type;

	if (!call) {
		__sync_fetch_and_add(&state.unidentified, targets->count);
		return;
	}

	type = BPF_CORE_READ(call, node.u_flags) & CSD_TYPE_MASK;
	if (type != CSD_TYPE_TTWU) {
		const char *name;

		origin.function = (__u64)BPF_CORE_READ(call, func);
		name = name_symbol(origin.function);
		/*
		 * Only the stack tells HVO from other flushes. User flushes are too frequent to
		 * unwind.
		 */
		if (type == CSD_TYPE_SYNC && name &&
		    bpf_strncmp(name, sizeof(user_flush), user_flush))
			bpf_get_stack(context, origin.frames, sizeof(origin.frames), 0);
	}
	count(&origin, targets);
}

struct mask_walk {
	const __u64 *words;
	__u64 word;
	struct targets targets;
};

static long visit_cpu(__u32 cpu, void *argument)
{
	struct mask_walk *walk = argument;

	if (cpu % BITS_PER_WORD == 0)
		bpf_probe_read_kernel(&walk->word, sizeof(walk->word),
				      walk->words + cpu / BITS_PER_WORD);
	if (walk->word >> (cpu % BITS_PER_WORD) & 1)
		add_target(&walk->targets, cpu);
	return 0;
}

/* In the next three functions, arguments[0] is the target CPU or the mask of targets. */
static __always_inline int call_many(__u64 *arguments)
{
	struct mask_walk walk = { 0 };

	if (!state.counting)
		return 0;
	/* Read the pointer as a number, since the verifier forbids adding to the typed one. */
	bpf_probe_read_kernel(&walk.words, sizeof(walk.words), arguments);
	bpf_loop(state.possible_cpus, visit_cpu, &walk, 0);
	count_call(arguments, &walk.targets);
	return 0;
}

static __always_inline int call_one(__u64 *arguments)
{
	struct targets targets = { 0 };

	if (!state.counting)
		return 0;
	add_target(&targets, arguments[0]);
	count_call(arguments, &targets);
	return 0;
}

static __always_inline int reschedule(const __u64 *arguments)
{
	struct record_origin origin = { .function = RECORD_RESCHEDULE };
	struct targets targets = { 0 };

	if (!state.counting)
		return 0;
	add_target(&targets, arguments[0]);
	count(&origin, &targets);
	return 0;
}

SEC("raw_tp/ipi_send_cpumask")
int on_send_mask(__u64 *arguments)
{
	return call_many(arguments);
}

SEC("raw_tp/ipi_send_cpu")
int on_send(__u64 *arguments)
{
	bool has_callback = arguments[2];

	if (!has_callback)
		return reschedule(arguments);
	/* A CPU interrupts itself to run irq_work. That is no cross-CPU call. */
	return (__u32)arguments[0] == bpf_get_smp_processor_id() ? 0 : call_one(arguments);
}

/* Linux before 6.4 lacks those tracepoints, so these attach to the functions that send the IPIs. */
SEC("fentry/native_send_call_func_ipi")
int on_call_many(__u64 *arguments)
{
	return call_many(arguments);
}

SEC("fentry/native_send_call_func_single_ipi")
int on_call_one(__u64 *arguments)
{
	return call_one(arguments);
}

SEC("fentry/native_smp_send_reschedule")
int on_reschedule(__u64 *arguments)
{
	return reschedule(arguments);
}

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ZEROING_STACKS);
	__type(key, struct record_stack);
	__type(value, __u64);
} zeroing SEC(".maps");

struct sampler {
	__u64 last_ns;
	struct record_stack stack; /* too large for the program's own stack */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sampler);
} samplers SEC(".maps");

/*
 * Newer kernels inline the zeroing of a page, so it is known by its instruction, a "rep stos" of
 * zeroes. Only on a CPU that has no fast "rep stos" does the kernel call a function with a loop.
 */
static __always_inline bool is_zeroing(const struct pt_regs *registers)
{
	static const char old_loop[] = "clear_page_orig", new_loop[] = "__clear_pages_unrolled";
	__u64 address = BPF_CORE_READ(registers, ip);
	char name[sizeof(new_loop) + 1];
	__u32 code = 0;

	if (BPF_CORE_READ(registers, cs) & USER_PRIVILEGE)
		return false;
	bpf_probe_read_kernel(&code, REP_STOSQ_SIZE, (void *)address);
	if ((__u16)code == REP_STOSB || code == REP_STOSQ)
		return !(__u8)BPF_CORE_READ(registers, ax);
	bpf_snprintf(name, sizeof(name), "%ps", &address, sizeof(address));
	return !bpf_strncmp(name, sizeof(old_loop), old_loop) ||
	       !bpf_strncmp(name, sizeof(new_loop), new_loop);
}

static __always_inline void add_zeroing(const struct record_stack *stack, __u64 nanoseconds)
{
	__u64 *total = bpf_map_lookup_elem(&zeroing, stack);

	if (total)
		__sync_fetch_and_add(total, nanoseconds);
	else if (!bpf_map_update_elem(&zeroing, stack, &nanoseconds, BPF_NOEXIST))
		for (int i = 0; i < RECORD_ZEROING_FRAMES && stack->frames[i]; i++)
			name_symbol(stack->frames[i]);
}

/*
 * Samples at the timers that expire anyway, such as a busy CPU's tick: a timer of our own would wake
 * every idle CPU. A sample stands for the time since the last one. More than a tick means that the
 * CPU was idle meanwhile.
 */
SEC("raw_tp/hrtimer_expire_entry")
int on_timer(void *context)
{
	__u32 first = 0;
	struct sampler *sampler = bpf_map_lookup_elem(&samplers, &first);
	const struct pt_regs *registers = NULL;
	__u64 now = bpf_ktime_get_ns(), elapsed;

	if (!state.counting || !sampler)
		return 0;
	elapsed = now - sampler->last_ns;
	sampler->last_ns = now;
	bpf_probe_read_kernel(&registers, sizeof(void *), bpf_this_cpu_ptr(&__irq_regs));
	if (!registers || !is_zeroing(registers))
		return 0;
	bpf_get_stack(context, sampler->stack.frames, sizeof(sampler->stack.frames), 0);
	add_zeroing(&sampler->stack, elapsed < state.tick_ns ? elapsed : state.tick_ns);
	return 0;
}
