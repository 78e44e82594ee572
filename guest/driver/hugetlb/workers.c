// SPDX-License-Identifier: GPL-2.0-only
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "shared/kernel/hooks.h"
#include "core/stats.h"
#include "hugetlb/workers.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define WQ_PERCPU 0
#endif

/* What is worth waking a CPU for, in small pages: some two milliseconds of work on hardware. */
#define ZEROED_SHARE (SZ_32M / PAGE_SIZE)
#define PLAIN_SHARE  (SZ_1G / PAGE_SIZE)

struct crew {
	crew_step *step;
	void *job;
	const nodemask_t *nodes;
};

struct worker {
	struct work_struct work;
	const struct crew *crew;
	int nid;
};

/* By then, zeroing takes much of what a socket's memory can do. */
static unsigned int workers = 8;
module_param(workers, uint, 0644);
MODULE_PARM_DESC(workers, "The most CPUs that share one resize, its caller's included (default 8)");

static struct workqueue_struct *queue;
static bool ready;

/*
 * Where the kernel allows its own background work: not on the CPUs of isolcpus= or nohz_full=, nor
 * on those that were taken out of its workqueues' mask, as from 6.8 on an isolated partition's are.
 */
static cpumask_var_t *background_cpus;

int crew_start(struct reason *why)
{
	static const struct symbol mask = KERNEL_VARIABLE("wq_unbound_cpumask", background_cpus);
	int error = symbols_bind(&mask, 1, why);

	if (error)
		return error;

	/* As intensive work, ours holds up no other on its CPU. */
	queue = alloc_workqueue("pvflush", WQ_PERCPU | WQ_CPU_INTENSIVE, 0);
	if (!queue)
		return refuse(why, -ENOMEM, "out of memory");

	/* Pairs with crew_is_ready(): a wrapper that sees true finds all that was set up before. */
	smp_store_release(&ready, true);
	return 0;
}

void crew_stop(void)
{
	WRITE_ONCE(ready, false);
	hooks_wait_for_wrappers();
	destroy_workqueue(queue);
}

bool crew_is_ready(void)
{
	return smp_load_acquire(&ready);
}

/* A task's affinity lies within its cpuset. These masks may change meanwhile, as for any reader. */
static bool may_help(int cpu)
{
	return cpu != raw_smp_processor_id() && cpumask_test_cpu(cpu, current->cpus_ptr) &&
	       cpumask_test_cpu(cpu, *background_cpus);
}

unsigned int crew_size(struct hstate *h, unsigned long pages, bool zeroing)
{
	unsigned long share = (zeroing ? ZEROED_SHARE : PLAIN_SHARE) / pages_per_huge_page(h) ?: 1;
	unsigned long most = min(pages / share, crew_is_ready() ? READ_ONCE(workers) : 1UL);
	unsigned int size = 1;
	int cpu;

	for_each_cpu(cpu, cpu_active_mask) {
		if (size >= most)
			break;
		size += may_help(cpu);
	}
	return size;
}

/* Begins at node @nid. Never inlined, so that the tests can tell its call through a pointer. */
static noinline unsigned long take_pieces(const struct crew *crew, int nid)
{
	unsigned long total = 0;
	unsigned int pages;

	for (int left = nodes_weight(*crew->nodes); left; left--) {
		while ((pages = crew->step(crew->job, nid))) {
			total += pages;
			cond_resched();
		}
		nid = (int)next_node_in(nid, *crew->nodes);
	}
	return total;
}

static void crew_help(struct work_struct *work)
{
	const struct worker *worker = container_of(work, struct worker, work);

	stat_add(STAT_WORKER_PAGES, take_pieces(worker->crew, worker->nid));
}

/* The nodes get workers in turn, after @nid. Each gets a CPU of its own node, if one is left. */
static unsigned int hire(const struct crew *crew, int nid, struct worker *staff, unsigned int count)
{
	unsigned int hired = 0;
	cpumask_var_t spare;
	int cpu;

	if (!zalloc_cpumask_var(&spare, GFP_NOWAIT | __GFP_NOWARN))
		return 0;

	/* Keeps the CPUs on line until they have their work, which then outlasts their going. */
	preempt_disable();
	for_each_cpu(cpu, cpu_active_mask)
		if (may_help(cpu))
			__cpumask_set_cpu(cpu, spare);

	for (; hired < count && !cpumask_empty(spare); hired++) {
		nid = (int)next_node_in(nid, *crew->nodes);
		cpu = (int)cpumask_any_and_distribute(spare, cpumask_of_node(nid));
		if (cpu >= nr_cpu_ids)
			cpu = (int)cpumask_any_distribute(spare);
		__cpumask_clear_cpu(cpu, spare);

		staff[hired] = (struct worker){ .crew = crew, .nid = nid };
		INIT_WORK(&staff[hired].work, crew_help);
		queue_work_on(cpu, queue, &staff[hired].work);
	}
	preempt_enable();
	free_cpumask_var(spare);
	return hired;
}

void crew_run(crew_step *step, void *job, const nodemask_t *nodes, unsigned int size)
{
	const struct crew crew = { step, job, nodes };
	/* The task can do it all alone, so workers are not worth waiting for memory. */
	struct worker *staff =
		size > 1 ? kmalloc_array(size - 1, sizeof(*staff), GFP_NOWAIT | __GFP_NOWARN) :
			   NULL;
	int nid = numa_node_id();
	unsigned int hired;

	if (!node_isset(nid, *nodes))
		nid = (int)first_node(*nodes);
	hired = staff ? hire(&crew, nid, staff, size - 1) : 0;
	take_pieces(&crew, nid);

	/* One that has not begun, as on a CPU that a real-time task holds, is not waited for. */
	for (unsigned int i = 0; i < hired; i++)
		cancel_work_sync(&staff[i].work);
	kfree(staff);
}

struct folio_run crew_take_piece(struct folio_run *rest)
{
	struct folio_run piece = *rest;

	piece.count = min(rest->count, hstate_is_gigantic(rest->h) ? 1 : PIECE_FOLIOS);
	/* Now, as the taker may free its pages, and their links with them. */
	for (unsigned int i = 0; i < piece.count && --rest->count; i++)
		rest->first = list_next_entry(rest->first, lru);
	return piece;
}
