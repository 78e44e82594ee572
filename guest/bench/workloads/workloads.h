/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A function for each row of workloads.def. It runs one trial, with the trial's mode already set,
 * and reports each phase as trial.h describes. Its caller puts the pools back.
 */
#ifndef GUEST_BENCH_WORKLOADS_WORKLOADS_H
#define GUEST_BENCH_WORKLOADS_WORKLOADS_H

#include "guest/bench/trial.h"

#define WORKLOAD(id, ...) int workload_##id(struct trial *trial, struct error *error);
#include "shared/protocol/workloads.def"
#undef WORKLOAD

#endif
