// SPDX-License-Identifier: GPL-2.0-only
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/stats.h"
#include "hugetlb/hold.h"
#include "hugetlb/isolation.h"
#include "hugetlb/scope.h"
#include "hugetlb/workers.h"
#include "shared/kernel/kernel_types.h"
#include "shared/kernel/symbols.h"

/*
 * The memory that is worth one CPU: a few milliseconds of work on hardware. A worker's start, its
 * end and the grace period after which it is freed together cost about six IPIs.
 */
static const unsigned long bytes_per_cpu[] = {
	[WORK_ZERO] = SZ_32M,
	[WORK_RESTORE] = SZ_1G,
	[WORK_ALLOCATE_OR_FREE] = SZ_2G,
};

/* With less memory available than this, none of it should go to threads that are optional. */
#define MIN_AVAILABLE_PAGES (SZ_32M / PAGE_SIZE)

#define EXIT_POLL_US 50

/*
 * A kernel thread would have to be moved into the caller's cgroups, which stalls every fork on the
 * machine for a grace period. A thread from create_io_thread() is born there.
 */
DEFINE_KERNEL_CALL(struct task_struct *, create_io_thread,
		   (int (*)(void *), void *argument, int nid));
DEFINE_KERNEL_CALL(void, wake_up_new_task, (struct task_struct * task));
DEFINE_KERNEL_CALL(void, do_exit, (long code));
DEFINE_KERNEL_CALL(int, idle_cpu, (int cpu));

/* Each thread empties one node after another, and begins at a node of its own. */
struct node_cursor {
	int nid;
	int nodes_left;
};

struct worker {
	struct task_struct *task;
	struct workers_job *job;
	struct node_cursor cursor;
	/* The worker's last access to this structure and to the job. */
	struct completion done;
};

/* One call of workers_share(). */
struct workers_job {
	piece_function *do_piece;
	void *work;
	const nodemask_t *nodes;

	/* Tells workers that wait for a CPU that there are no more pieces. */
	bool finished;
	wait_queue_head_t on_finish;

	/* The rest is for the caller alone. */
	struct worker *workers;
	unsigned int wanted;
	unsigned int started;
	int last_nid;
	unsigned long next_search;
};

/* With eight CPUs, zeroing takes much of the bandwidth of a socket's memory. */
static unsigned int max_cpus = 8;
module_param_named(workers, max_cpus, uint, 0644);
MODULE_PARM_DESC(workers, "The most CPUs that share one resize, its caller's included (default 8)");

static bool workers_on;

int workers_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(create_io_thread),
		KERNEL_FUNCTION(wake_up_new_task),
		KERNEL_FUNCTION(do_exit),
		KERNEL_FUNCTION(idle_cpu),
	};
	static const struct layout layouts[] = {
		OFFSET_OF(task_struct, __state),
		OFFSET_OF(task_struct, on_cpu),
		OFFSET_OF(task_struct, comm),
		OFFSET_OF(task_struct, flags),
		{},
	};
	int error = symbols_bind(symbols, ARRAY_SIZE(symbols), why);

	return error ?: kernel_types_check_layouts(layouts, why) ?: isolation_bind(why);
}

bool workers_are_on(void)
{
	/*
	 * Pairs with the release below: a wrapper that sees true finds all that was set up before.
	 */
	return smp_load_acquire(&workers_on);
}

void workers_set_on(bool on)
{
	smp_store_release(&workers_on, on);
}

/* The caller's affinity lies within its cpuset. */
static bool may_run_worker(int cpu)
{
	return cpumask_test_cpu(cpu, current->cpus_ptr) && cpumask_test_cpu(cpu, background_cpus());
}

unsigned int workers_wanted(struct hstate *h, unsigned long pages, enum work_kind kind)
{
	unsigned int cpus, wanted = 0;
	int cpu;

	/*
	 * The kernel zeroes or frees a 1 GiB page in one step, in which a worker could not give
	 * way.
	 */
	if (hstate_is_gigantic(h) || !workers_are_on())
		return 0;
	/* Elsewhere, the task may be exiting, or hold a lock that an exiting thread needs. */
	if (!scope_find(SCOPE_RESIZE, h) || !current->mm)
		return 0;
	/* Workers would inherit a real-time policy, and not give way in the middle of a piece. */
	if (current->policy == SCHED_FIFO || current->policy == SCHED_RR)
		return 0;

	cpus = min_t(unsigned long, pages / (bytes_per_cpu[kind] / huge_page_size(h)),
		     READ_ONCE(max_cpus));
	for_each_cpu(cpu, cpu_active_mask) {
		if (wanted + 1 >= cpus)
			break;
		wanted += cpu != raw_smp_processor_id() && may_run_worker(cpu);
	}
	return wanted;
}

/* Returns 0 once no node has a piece left. Never inlined, so that tests can pause a task here. */
static noinline unsigned int do_next_piece(const struct workers_job *job,
					   struct node_cursor *cursor)
{
	for (; cursor->nodes_left; cursor->nodes_left--) {
		unsigned int pages = job->do_piece(job->work, cursor->nid);

		if (pages)
			return pages;
		cursor->nid = (int)next_node_in(cursor->nid, *job->nodes);
	}
	return 0;
}

/* What a worker does */

/* False if the job ends first. Each wake-up lets the scheduler move the worker to an idle CPU. */
static bool wait_until_alone_on_cpu(struct workers_job *job)
{
	cond_resched();
	while (!single_task_running())
		if (wait_event_idle_timeout(job->on_finish, READ_ONCE(job->finished), 1))
			return false;
	return true;
}

static int worker_main(void *argument)
{
	struct worker *worker = argument;
	unsigned int pages;

	while (wait_until_alone_on_cpu(worker->job) &&
	       (pages = do_next_piece(worker->job, &worker->cursor)))
		stat_add(STAT_WORKER_PAGES, pages);
	complete(&worker->done);

	/*
	 * A return would enter user space. hooks_wait_until_unused() covers these last
	 * instructions.
	 */
	kernel_call(do_exit)(0);
	return 0;
}

/* Starting workers */

/* This fails at a signal, or at a limit on the caller's threads such as pids.max. */
static struct task_struct *create_thread(struct worker *worker)
{
	struct task_struct *task;
	unsigned int flags;

	if (si_mem_available() < MIN_AVAILABLE_PAGES)
		return NULL;

	/*
	 * The caller's node or its memory cgroup may be full. The thread's few pages then come from
	 * the reserves, because reclaim could end in the OOM killer.
	 */
	flags = memalloc_noreclaim_save();
	task = kernel_call(create_io_thread)(worker_main, worker, NUMA_NO_NODE);
	memalloc_noreclaim_restore(flags);
	if (IS_ERR(task))
		return NULL;

	/* The thread is not running yet, so its flags and its name can be written. */
	task->flags &= ~PF_MEMALLOC;
	strscpy_pad(task->comm, "pvflush-worker", sizeof(task->comm));
	return task;
}

static bool start_worker(struct workers_job *job, int cpu, const struct cpumask *allowed)
{
	struct worker *worker = &job->workers[job->started];
	struct task_struct *task = create_thread(worker);

	if (!task)
		return false;

	*worker = (struct worker){
		.task = get_task_struct(task),
		.job = job,
		.cursor = { job->last_nid, nodes_weight(*job->nodes) },
	};
	init_completion(&worker->done);

	/* It begins on the idle CPU, and is free to move from there. */
	set_cpus_allowed_ptr(task, cpumask_of(cpu));
	kernel_call(wake_up_new_task)(task);
	set_cpus_allowed_ptr(task, allowed);
	job->started++;
	return true;
}

/* The nodes get workers in turn. Each worker gets a CPU of its node, if one of those is idle. */
static void start_workers_on(struct workers_job *job, struct cpumask *idle,
			     const struct cpumask *allowed)
{
	while (job->started < job->wanted && !cpumask_empty(idle)) {
		unsigned int cpu;

		job->last_nid = (int)next_node_in(job->last_nid, *job->nodes);
		cpu = cpumask_any_and_distribute(idle, cpumask_of_node(job->last_nid));
		if (cpu >= nr_cpu_ids)
			cpu = cpumask_any_distribute(idle);
		__cpumask_clear_cpu((int)cpu, idle);

		if (!start_worker(job, (int)cpu, allowed))
			job->wanted = job->started;
	}
}

/*
 * CPUs can fall idle during a job, so until it has all its workers this looks again at each tick.
 */
static void start_missing_workers(struct workers_job *job)
{
	cpumask_var_t allowed, idle;
	int cpu;

	if (job->started == job->wanted || time_before(jiffies, job->next_search))
		return;
	job->next_search = jiffies + 1;

	if (!zalloc_cpumask_var(&allowed, GFP_NOWAIT | __GFP_NOWARN))
		return;
	if (zalloc_cpumask_var(&idle, GFP_NOWAIT | __GFP_NOWARN)) {
		for_each_cpu(cpu, cpu_active_mask) {
			if (!may_run_worker(cpu))
				continue;
			__cpumask_set_cpu(cpu, allowed);
			if (kernel_call(idle_cpu)(cpu))
				__cpumask_set_cpu(cpu, idle);
		}
		start_workers_on(job, idle, allowed);
		free_cpumask_var(idle);
	}
	free_cpumask_var(allowed);
}

/* Ending workers */

/*
 * The caller is about to sleep, so its CPU is free for a worker that is waiting for one. The load
 * balancer would not always see to that: a cpuset can turn it off.
 */
static void offer_own_cpu(struct task_struct *task)
{
	if (task_is_running(task) && !READ_ONCE(task->on_cpu))
		set_cpus_allowed_ptr(task, cpumask_of(raw_smp_processor_id()));
}

static void wait_for_worker(struct worker *worker)
{
	while (!wait_for_completion_timeout(&worker->done, 1))
		offer_own_cpu(worker->task);

	/*
	 * A program that had one thread must have one again when its write returns, or unshare()
	 * would fail. But an exiting thread can be waiting for the caller: a debugger holds it
	 * until the caller has taken a signal, and on Linux 6.1 it may have a memory error to
	 * handle, which waits for the caller's batch.
	 */
	while (READ_ONCE(worker->task->__state) != TASK_DEAD && !signal_pending(current) &&
	       !hold_must_end()) {
		offer_own_cpu(worker->task);
		usleep_range(EXIT_POLL_US, 2 * EXIT_POLL_US);
	}
	put_task_struct(worker->task);
}

void workers_share(piece_function *do_piece, void *work, const nodemask_t *nodes,
		   unsigned int wanted)
{
	struct node_cursor cursor = { numa_node_id(), nodes_weight(*nodes) };
	struct workers_job job = { do_piece, work, nodes, .next_search = jiffies };

	if (!node_isset(cursor.nid, *nodes))
		cursor.nid = (int)first_node(*nodes);
	job.last_nid = cursor.nid;
	init_waitqueue_head(&job.on_finish);
	/* The caller can do it all alone, so workers are not worth a wait for memory. */
	job.workers = kmalloc_array(wanted, sizeof(*job.workers), GFP_NOWAIT | __GFP_NOWARN);
	job.wanted = job.workers ? wanted : 0;

	do {
		cond_resched();
		start_missing_workers(&job);
	} while (do_next_piece(&job, &cursor));

	/* The queue's lock orders this store before a worker's next look at it. */
	WRITE_ONCE(job.finished, true);
	wake_up_all(&job.on_finish);
	for (unsigned int i = 0; i < job.started; i++)
		wait_for_worker(&job.workers[i]);
	kfree(job.workers);
}

struct folio_run cut_piece(struct folio_run *rest)
{
	struct folio_run piece = *rest;

	piece.count = min(rest->count, hstate_is_gigantic(rest->h) ? 1 : PIECE_FOLIOS);
	/* The links are followed now, because whoever takes the piece may free its pages. */
	for (unsigned int i = 0; i < piece.count && --rest->count; i++)
		rest->first = list_next_entry(rest->first, lru);
	return piece;
}
