// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/cpu_cgroup.h"
#include "hugetlb/worker_threads.h"
#include "hugetlb/workers.h"
#include "shared/kernel/hooks.h"

/* The memory that is worth one CPU. With less, the job would end soon after the CPU's trial. */
#define PAGES_PER_CPU (SZ_64M / PMD_SIZE)

/* The caller measures the job's speed in rounds, of this many of its own pieces. */
#define ROUND_PIECES 8

/* After each failure, the wait for the next is this many times as long. */
#define BACKOFF 4

#define MAX_SERIAL_ROUNDS 3

/* The longest wait that a job hands on to the next. With pieces of 2 MiB, that is 512 MiB. */
#define MAX_INHERITED_ROUNDS 32U

/* The caller or a worker. Each empties one node after another, and begins at a node of its own. */
struct member {
	struct job *job;
	struct worker *worker;
	int nid;
	int nodes_left;
};

/* One call of workers_share(). */
struct job {
	piece_function *do_piece;
	void *work;
	const nodemask_t *nodes;
	/* The pages that have been done in this round. */
	atomic_t pages;

	/* The rest is for the caller alone. The first @active of the @borrowed helpers are at work. */
	struct member *helpers;
	unsigned int wanted;
	unsigned int borrowed;
	unsigned int active;
	int last_nid;

	/* The active helpers that are not on trial, and the time that a page takes with them. */
	unsigned int proven;
	u64 proven_ns;
	/* The rounds in a row in which those were no faster than one CPU. */
	unsigned int serial_rounds;
	/* The rounds until the next trial, and what they will be after the next failure. */
	unsigned int rounds_to_wait;
	unsigned int wait_if_alone;
	unsigned int wait_if_helped;
};

struct round {
	/* The time that a page has taken, with all CPUs together. */
	u64 page_ns;
	/* The least time that the caller has needed for a page, which is a CPU's speed undisturbed. */
	u64 fastest_ns;
};

/*
 * A host that had no core for one job's workers seldom has one for the next job's, so a job that ends
 * alone hands on its wait. Of jobs that overlap, the last to end wins, so no lock is needed.
 */
static unsigned int inherited_rounds_to_wait, inherited_wait_if_alone = 1;

static void hand_on(unsigned int rounds_to_wait, unsigned int wait_if_alone)
{
	WRITE_ONCE(inherited_rounds_to_wait, min(rounds_to_wait, MAX_INHERITED_ROUNDS));
	WRITE_ONCE(inherited_wait_if_alone, min(wait_if_alone, MAX_INHERITED_ROUNDS));
}

static int set_max_cpus(const char *text, const struct kernel_param *param)
{
	hand_on(0, 1);
	return param_set_uint(text, param);
}

static const struct kernel_param_ops max_cpus_ops = { .set = set_max_cpus, .get = param_get_uint };

/* With eight CPUs, zeroing takes much of the bandwidth of a socket's memory. */
static unsigned int max_cpus = 8;
module_param_cb(workers, &max_cpus_ops, &max_cpus, 0644);
MODULE_PARM_DESC(workers, "The most CPUs that share one job, its caller's included (default 8)");

static bool workers_on;

int workers_start(struct reason *why)
{
	int error = worker_threads_start(why);

	/* Pairs with workers_are_on(): a wrapper that sees true finds all that was set up before. */
	smp_store_release(&workers_on, !error);
	return error;
}

void workers_stop(void)
{
	WRITE_ONCE(workers_on, false);
	hooks_wait_for_wrappers();
	worker_threads_stop();
}

bool workers_are_on(void)
{
	/* Pairs with workers_start(). */
	return smp_load_acquire(&workers_on);
}

unsigned int workers_wanted(unsigned long pages)
{
	unsigned int cpus = min_t(unsigned long, pages / PAGES_PER_CPU, READ_ONCE(max_cpus));

	if (cpus < 2 || current->nr_cpus_allowed < 2 || !workers_are_on())
		return 0;
	/* A real-time task must not wait for a worker, and an idle one must not outrank others through one. */
	if (current->policy != SCHED_NORMAL && current->policy != SCHED_BATCH)
		return 0;
	/* The kernel cannot charge one task's time to the quota of another. */
	if (cpu_cgroup_has_quota())
		return 0;
	return min_t(unsigned int, cpus - 1, MAX_WORKERS);
}

unsigned int workers_for_new_pages(struct hstate *h, unsigned long pages)
{
	/* A worker's reclaim could wait for the very I/O that such a caller serves. */
	if (current_gfp_context(GFP_HIGHUSER_MOVABLE) != GFP_HIGHUSER_MOVABLE)
		return 0;
	return allocator_zeroes() && !hstate_is_gigantic(h) ? workers_wanted(pages) : 0;
}

/* Returns 0 once no node has a piece left. Never inlined, so that tests can pause a task here. */
static noinline unsigned int do_next_piece(struct member *member)
{
	struct job *job = member->job;

	for (; member->nodes_left; member->nodes_left--) {
		unsigned int pages = job->do_piece(job->work, member->nid);

		if (pages) {
			atomic_add((int)pages, &job->pages);
			return pages;
		}
		member->nid = (int)next_node_in(member->nid, *job->nodes);
	}
	return 0;
}

static bool help(void *helper)
{
	unsigned int pages = do_next_piece(helper);

	stat_add(STAT_WORKER_PAGES, pages);
	stat_add(STAT_ZERO_SHARED_BYTES, (u64)pages * PMD_SIZE);
	return pages;
}

/* The nodes get helpers in turn. */
static bool add_helper(struct job *job)
{
	struct member *helper = &job->helpers[job->active];
	int nid = (int)next_node_in(job->last_nid, *job->nodes);
	int cpu = worker_find_cpu(nid);

	if (cpu < 0)
		return false;
	if (job->active == job->borrowed) {
		*helper = (struct member){ job, worker_borrow(), nid, nodes_weight(*job->nodes) };
		if (!helper->worker)
			return false;
		job->borrowed++;
	}
	worker_start(helper->worker, cpu, help, helper);
	job->active++;
	job->last_nid = nid;
	return true;
}

static void dismiss_helpers(struct job *job, unsigned int keep)
{
	while (job->active > keep)
		worker_dismiss(job->helpers[--job->active].worker);
}

/* Virtual CPUs that take turns on one core of the host are together no faster than one of them. */
static bool ran_in_parallel(const struct round *round)
{
	return round->page_ns * 10 <= round->fastest_ns * 9;
}

/* Each CPU on trial must add a third of what each proven CPU does. The caller's is one of those. */
static bool trial_has_paid(const struct job *job, const struct round *round)
{
	unsigned int proven_thirds = 3 * (job->proven + 1);

	/* One round's time is noisy, above all on a busy host, so the host's own word comes first. */
	for (unsigned int i = job->proven; i < job->active; i++)
		if (worker_lacks_core(job->helpers[i].worker))
			return false;
	return ran_in_parallel(round) &&
	       round->page_ns * (proven_thirds + job->active - job->proven) <=
		       job->proven_ns * proven_thirds;
}

static void back_off(struct job *job, unsigned int keep)
{
	unsigned int *wait = keep ? &job->wait_if_helped : &job->wait_if_alone;

	dismiss_helpers(job, keep);
	job->proven = keep;
	job->serial_rounds = 0;
	job->rounds_to_wait = *wait;
	*wait *= BACKOFF;
}

/* The host may take a core away for a moment, so proven helpers are forgiven a few rounds. */
static bool still_in_parallel(struct job *job, const struct round *round)
{
	if (ran_in_parallel(round)) {
		job->serial_rounds = 0;
		job->wait_if_alone = 1;
		return true;
	}
	return ++job->serial_rounds < MAX_SERIAL_ROUNDS;
}

/* Judges the round that has just ended, and may begin a trial with twice the CPUs. */
static void adjust_helpers(struct job *job, const struct round *round)
{
	if (job->active > job->proven && !trial_has_paid(job, round)) {
		back_off(job, job->proven);
		return;
	}
	if (job->proven && !still_in_parallel(job, round)) {
		back_off(job, 0);
		return;
	}

	job->proven = job->active;
	job->proven_ns = round->page_ns;
	if (job->rounds_to_wait && --job->rounds_to_wait)
		return;
	while (job->active < min(2 * job->proven + 1, job->wanted) && add_helper(job))
		;
}

/* False once no piece is left. */
static bool do_round(struct member *caller, struct round *round)
{
	u64 start = ktime_get_ns(), now = start;

	atomic_set(&caller->job->pages, 0);
	round->fastest_ns = U64_MAX;
	for (unsigned int i = 0; i < ROUND_PIECES; i++) {
		u64 piece_start = now;
		unsigned int pages;

		cond_resched();
		pages = do_next_piece(caller);
		if (!pages)
			return false;
		now = ktime_get_ns();
		round->fastest_ns = min(round->fastest_ns, div_u64(now - piece_start, pages));
	}
	round->page_ns = div_u64(now - start, atomic_read(&caller->job->pages));
	return true;
}

void workers_share(piece_function *do_piece, void *work, const nodemask_t *nodes,
		   unsigned int wanted)
{
	struct job job = {
		.do_piece = do_piece,
		.work = work,
		.nodes = nodes,
		.rounds_to_wait = READ_ONCE(inherited_rounds_to_wait),
		.wait_if_alone = READ_ONCE(inherited_wait_if_alone),
		/* A job that has workers already has less to gain from another trial. */
		.wait_if_helped = BACKOFF,
	};
	struct member caller = { &job, NULL, numa_node_id(), nodes_weight(*nodes) };
	struct round round;

	if (!node_isset(caller.nid, *nodes))
		caller.nid = (int)first_node(*nodes);
	job.last_nid = caller.nid;
	/* The caller can do it all alone, so workers are not worth a wait for memory. */
	job.helpers = kmalloc_array(wanted, sizeof(*job.helpers), GFP_NOWAIT | __GFP_NOWARN);
	job.wanted = job.helpers ? wanted : 0;

	while (do_round(&caller, &round))
		adjust_helpers(&job, &round);
	if (job.proven)
		hand_on(0, 1);
	else
		hand_on(job.rounds_to_wait, job.wait_if_alone);

	dismiss_helpers(&job, 0);
	for (unsigned int i = 0; i < job.borrowed; i++)
		worker_give_back(job.helpers[i].worker);
	kfree(job.helpers);
}
