/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The main thread's work while the guest runs: it serves signals, enforces the time-out, and
 * notices a guest that has halted. It waits on no device, so signals are always served.
 */
#ifndef PVFLUSH_VMM_SUPERVISOR_H
#define PVFLUSH_VMM_SUPERVISOR_H

struct devices;
struct error;
struct stats;
struct vm;

/*
 * Blocks the signals that supervisor_run() serves, and returns a descriptor for
 * them, or -1. Call it before any other thread starts.
 */
int supervisor_catch_signals(struct error *error);

/* From here on, a fatal signal ends the process at once. */
void supervisor_release_signals(void);

struct supervisor {
	struct vm *vm;
	struct devices *devices;
	const struct stats *stats;
	int signal_fd;
	double timeout; /* seconds; 0 for none */
};

/* Starts the guest, and returns when vm->ending is reached and its output is written. */
void supervisor_run(const struct supervisor *supervisor);

#endif
