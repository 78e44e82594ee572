/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The contract between "pvflush bench" and the program that it runs on the measured kernel:
 *
 *	pvflush-workload [OPTION...] WORKLOAD:PAGES:HELD:MODE-MASK[:SKIPPED-PHASE-MASK]...
 *
 * Each argument is an experiment. The program prints one JSON object on each line, whose "event"
 * is:
 *
 *	machine  the kernel, the driver and the CPUs; once, first
 *	sample   the time and the counters of one phase
 *	hooks    the state of the hugetlb hooks, after each trial in the modes batch and pv
 *	memory   the most memory that huge pages took and that HVO saved, after each warm-up
 *	same     this mode also stands for "same_modes", which is not run; before the warm-up
 *	failure  why a mode has failed; it runs no further rounds
 *	end      the experiment is complete, and this was its last round
 *
 * All but "machine" name their workload, mode, experiment and round. Round 0 is the warm-up.
 */
#ifndef SHARED_PROTOCOL_CATALOGUE_H
#define SHARED_PROTOCOL_CATALOGUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROUNDS_MAX	   1000
#define ROUNDS_MAX_UNASKED 100 /* without --repeat */

#define PAGE_4K (UINT64_C(1) << 12)
#define PAGE_2M (UINT64_C(1) << 21)
#define PAGE_1G (UINT64_C(1) << 30)

enum mode {
	MODE_OFF,
	MODE_STOCK,
	MODE_HYPERCALL,
	MODE_BATCH,
	MODE_PV,
	MODE_COUNT
};

#define MODE_BIT(mode) (1U << (mode))
#define ALL_MODES      (MODE_BIT(MODE_COUNT) - 1)
/* The modes that need no driver. */
#define STOCK_MODES (MODE_BIT(MODE_OFF) | MODE_BIT(MODE_STOCK))
/* For workloads where the modes off and hypercall would repeat the mode stock. */
#define BATCHING_MODES	       (MODE_BIT(MODE_STOCK) | MODE_BIT(MODE_BATCH) | MODE_BIT(MODE_PV))
#define OFF_AND_BATCHING_MODES (MODE_BIT(MODE_OFF) | BATCHING_MODES)

/* Indexed by mode, and ended by NULL. */
extern const char *const mode_names[];

static inline bool mode_batches(enum mode mode)
{
	return mode == MODE_BATCH || mode == MODE_PV;
}

#define WORKLOAD_MAX_PHASES 16
#define PHASE_BIT(index)    (1U << (index))
/* These phases take 1 GiB pages, though their workload's pages are of 2 MiB. */
#define PHASES_OF_1G "*-1G"

struct workload {
	const char *name;
	const char *phases[WORKLOAD_MAX_PHASES + 1];
	unsigned int modes; /* the modes that it runs in */
	uint32_t default_pages; /* 0 if it takes no number of pages */
	uint64_t page_size; /* memory for each of its pages */
	const char *kernel_option; /* for the guest's command line, or NULL */
	bool is_gigantic; /* it needs aligned ranges of 1 GiB */
	bool needs_driver; /* even in the modes off and stock */
	bool needs_reclaim; /* the guest must have --reclaim */
	bool ignores_hvo; /* it uses no huge pages, so HVO stays off in every mode */
	bool keeps_boot_defaults; /* its guest does not get init_on_alloc=0 */
};

/* One workload at one size, in some of its modes. */
struct experiment {
	const struct workload *workload;
	uint32_t pages;
	uint32_t held; /* 2 MiB pages that stay in the pool meanwhile */
	unsigned int modes;
	unsigned int skipped_phases;
};

/* From workloads.def, and ended by an entry without a name. */
extern const struct workload workloads[];

const struct workload *workload_find(const char *name);
/* The PHASE_BIT() of each phase whose name matches the shell pattern. */
unsigned int workload_phases(const struct workload *workload, const char *pattern);
/* Whether running @workload in any of @modes turns HVO on. */
bool workload_needs_hvo(const struct workload *workload, unsigned int modes);

#endif
