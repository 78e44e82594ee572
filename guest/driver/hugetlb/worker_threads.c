// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/random.h>
#include <linux/rcuwait.h>
#include <linux/sched/stat.h>
#include <linux/topology.h>

#include "hugetlb/cpu_cgroup.h"
#include "hugetlb/isolation.h"
#include "hugetlb/worker_threads.h"
#include "shared/kernel/kernel_types.h"
#include "shared/kernel/symbols.h"

DEFINE_KERNEL_CALL(int, idle_cpu, (int cpu));
DEFINE_KERNEL_CALL(unsigned long long, task_sched_runtime, (struct task_struct * task));

#define FIRST_PAUSE_NS (100 * NSEC_PER_USEC)

struct worker {
	struct task_struct *task;
	/*
	 * Where the caller waits for the end of a step. A wait queue's lock is held during the
	 * wake-up, which is just when a busy host preempts the waker's vCPU. The woken task would
	 * spin on that lock.
	 */
	struct rcuwait step_ended;

	/* Covers the next three members. @step is NULL while the worker is dismissed. */
	raw_spinlock_t lock;
	bool in_step;
	worker_step *step;
	void *argument;

	/* For the caller alone. */
	u64 runtime_before;
	struct cpumask allowed;
};

static struct worker workers[MAX_WORKERS];
static unsigned int worker_count;
static DECLARE_BITMAP(borrowed, MAX_WORKERS);

/* What a worker does */

static void take_step(struct worker *worker)
{
	worker_step *step;
	void *argument;
	bool more;

	raw_spin_lock(&worker->lock);
	step = worker->step;
	argument = worker->argument;
	worker->in_step = step;
	raw_spin_unlock(&worker->lock);
	if (!step)
		return;

	more = step(argument);

	raw_spin_lock(&worker->lock);
	worker->in_step = false;
	if (!more)
		WRITE_ONCE(worker->step, NULL);
	more = worker->step;
	raw_spin_unlock(&worker->lock);
	if (!more)
		rcuwait_wake_up(&worker->step_ended);
}

/*
 * Most tasks that want a worker's CPU need it for far less than a tick. So the first pause is short,
 * and each further one in a row is twice as long. Each wake-up also lets the scheduler move the
 * worker to an idle CPU.
 */
static void give_way(ktime_t *pause)
{
	set_current_state(TASK_IDLE);
	schedule_hrtimeout(pause, HRTIMER_MODE_REL);
	*pause = min_t(ktime_t, 2 * *pause, TICK_NSEC);
}

static int worker_main(void *data)
{
	struct worker *worker = data;
	ktime_t pause = FIRST_PAUSE_NS;

	while (!kthread_should_stop()) {
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(worker->step) && !kthread_should_stop()) {
			schedule();
			pause = FIRST_PAUSE_NS;
			continue;
		}
		__set_current_state(TASK_RUNNING);

		cond_resched();
		if (single_task_running()) {
			take_step(worker);
			pause = FIRST_PAUSE_NS;
		} else {
			give_way(&pause);
		}
	}
	return 0;
}

/* Creating the threads */

static int bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(idle_cpu),
		KERNEL_FUNCTION(task_sched_runtime),
	};
	static const struct layout layouts[] = {
		OFFSET_OF(task_struct, __state),
		OFFSET_OF(task_struct, on_cpu),
		OFFSET_OF(task_struct, static_prio),
		OFFSET_OF(task_struct, policy),
		OFFSET_OF(task_struct, cpus_ptr),
		OFFSET_OF(task_struct, nr_cpus_allowed),
		{},
	};
	int error = symbols_bind(symbols, ARRAY_SIZE(symbols), why);

	error = error ?: kernel_types_check_layouts(layouts, why);
	return error ?: isolation_bind(why) ?: cpu_cgroup_bind(why);
}

int worker_threads_start(struct reason *why)
{
	unsigned int wanted = min_t(unsigned int, num_possible_cpus() - 1, MAX_WORKERS);
	int error = bind(why);

	if (error)
		return error;

	for (; worker_count < wanted; worker_count++) {
		struct worker *worker = &workers[worker_count];

		raw_spin_lock_init(&worker->lock);
		worker->task = kthread_run(worker_main, worker, "pvflush-worker");
		if (IS_ERR(worker->task)) {
			worker_threads_stop();
			return refuse(why, PTR_ERR(worker->task), "a thread cannot be started");
		}
	}
	return 0;
}

void worker_threads_stop(void)
{
	while (worker_count) {
		struct task_struct *task = workers[--worker_count].task;

		/* A real-time task may have taken the CPUs of the worker's last caller. */
		set_cpus_allowed_ptr(task, background_cpus());
		kthread_stop(task);
	}
}

/* Choosing a CPU */

static bool core_is_idle(unsigned int cpu)
{
	int sibling;

	for_each_cpu(sibling, topology_sibling_cpumask(cpu))
		if (!kernel_call(idle_cpu)(sibling))
			return false;
	return true;
}

int worker_find_cpu(int nid)
{
	enum {
		ON_NODE = 1,
		IDLE_CORE = 2
	};
	/* The search begins elsewhere each time, in case the host makes two vCPUs share a core. */
	unsigned int first = get_random_u32() % nr_cpu_ids;
	int cpu, best = -1, best_merits = -1;

	/* The caller's affinity lies within its cpuset. */
	for_each_cpu_wrap(cpu, current->cpus_ptr, first)
	{
		int merits;

		if (!cpu_active(cpu) || !cpumask_test_cpu(cpu, background_cpus()) ||
		    !kernel_call(idle_cpu)(cpu))
			continue;

		merits = (core_is_idle(cpu) ? IDLE_CORE : 0) |
			 (cpu_to_node(cpu) == nid ? ON_NODE : 0);
		if (merits == (IDLE_CORE | ON_NODE))
			return cpu;
		if (merits > best_merits) {
			best = cpu;
			best_merits = merits;
		}
	}
	return best;
}

/* What a caller does */

struct worker *worker_borrow(void)
{
	for (unsigned int i = 0; i < worker_count; i++) {
		struct worker *worker = &workers[i];

		/* Pairs with worker_give_back(): the last caller is done with the worker. */
		if (test_and_set_bit_lock(i, borrowed))
			continue;

		worker->runtime_before = kernel_call(task_sched_runtime)(worker->task);
		/* A negative value ranks the caller only within its cgroup, and workers are in the root. */
		set_user_nice(worker->task, max(task_nice(current), 0));
		return worker;
	}
	return NULL;
}

static void set_step(struct worker *worker, worker_step *step, void *argument)
{
	raw_spin_lock(&worker->lock);
	WRITE_ONCE(worker->step, step);
	worker->argument = argument;
	raw_spin_unlock(&worker->lock);
}

void worker_start(struct worker *worker, int cpu, worker_step *step, void *argument)
{
	/* The worker begins on the idle CPU, and is free to move from there. */
	if (set_cpus_allowed_ptr(worker->task, cpumask_of(cpu)))
		return;
	set_step(worker, step, argument);
	wake_up_process(worker->task);
	cpumask_and(&worker->allowed, current->cpus_ptr, background_cpus());
	set_cpus_allowed_ptr(worker->task, &worker->allowed);
}

bool worker_lacks_core(const struct worker *worker)
{
	return task_is_running(worker->task) && vcpu_is_preempted((int)task_cpu(worker->task));
}

void worker_dismiss(struct worker *worker)
{
	set_step(worker, NULL, NULL);
}

static bool is_in_step(struct worker *worker)
{
	bool in_step;

	raw_spin_lock(&worker->lock);
	in_step = worker->in_step;
	raw_spin_unlock(&worker->lock);
	return in_step;
}

/*
 * The caller is about to sleep, so its CPU is free for a worker that is waiting for one. The load
 * balancer would not always see to that: a cpuset can turn it off.
 */
static void offer_own_cpu(struct task_struct *task)
{
	if (task_is_running(task) && !READ_ONCE(task->on_cpu))
		set_cpus_allowed_ptr(task, cpumask_of(raw_smp_processor_id()));
}

static void wait_for_step(struct worker *worker)
{
	prepare_to_rcuwait(&worker->step_ended);
	for (;;) {
		set_current_state(TASK_UNINTERRUPTIBLE);
		if (!is_in_step(worker))
			break;
		if (!schedule_timeout(1))
			offer_own_cpu(worker->task);
	}
	finish_rcuwait(&worker->step_ended);
}

void worker_give_back(struct worker *worker)
{
	worker_dismiss(worker);
	wait_for_step(worker);
	cpu_cgroup_add_usage(kernel_call(task_sched_runtime)(worker->task) -
			     worker->runtime_before);
	clear_bit_unlock(worker - workers, borrowed);
}
