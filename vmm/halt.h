/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notices a guest that has halted for good, which KVM does not report: every
 * vCPU waits with interrupts off, or has never been started.
 *
 * Only when no vCPU has run for a whole interval is the first one asked, and it
 * passes the question on only if it is halted so. An idle guest thus has at most
 * one thread woken. If all were, and still none has run, no vCPU can have woken
 * another between their answers.
 */
#ifndef PVFLUSH_VMM_HALT_H
#define PVFLUSH_VMM_HALT_H

#include <stdbool.h>
#include <stdint.h>

#define HALT_INTERVAL_MS 500

struct vcpu;
struct vm;

/* For the main thread, once an interval. @exits is the sum of the vCPUs' statistic. */
bool halt_detect(struct vm *vm, uint64_t exits, uint64_t previous_exits);

/* For a vCPU's own thread, when halt_asked is set. */
void halt_answer(struct vcpu *vcpu);

#endif
