/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The extension: a hypercall with which a guest has other vCPUs' TLBs flushed, and its RAM
 * populated or discarded. docs/hypercall.md is the contract with the guest. This header is all
 * that the rest of the VMM sees of this directory, in which
 *
 *	hypercall.c	offers the hypercall to the guest, and serves each call;
 *	decode.c	checks a call's batch;
 *	backing.c	populates and discards;
 *	engine.h	says what an engine, a way to make KVM flush, must do;
 *	helper.c	is the engine for hosts with nested paging;
 *	lazy.c		is the engine for any host;
 *	selftest/	tries an engine on this host, in a small VM;
 *	choose.c	picks the best engine that passes the self-test.
 *
 * The extension lasts as long as the process. It needs the guest's CPUID to hide VMX and SVM, and
 * not to name Hyper-V. It takes the VM's hooks, its MSR filter, the memory slot after RAM's, and at
 * most one hidden vCPU, with one descriptor, for each of the guest's vCPUs.
 */
#ifndef PVFLUSH_VMM_FLUSH_FLUSH_H
#define PVFLUSH_VMM_FLUSH_FLUSH_H

#include <stdio.h>

struct error;
struct flush_extension;
struct vm;
struct vm_config;

/*
 * Chooses an engine, and adds the hypercall to @vm. Returns NULL on failure. Call it between
 * vm_create() and vcpus_create(). The self-test forks, so no other thread may exist yet.
 */
struct flush_extension *flush_attach(struct vm *vm, const struct vm_config *options,
				     struct error *error);

/* Prints the engine's name and the counters, as a JSON object. Any thread may, at any time. */
void flush_print_stats(const struct flush_extension *flush, FILE *out);

/* For --probe: tests every engine afresh, and prints one JSON object. It forks too. */
int flush_probe(FILE *out, struct error *error);

#endif
