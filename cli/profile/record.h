/* SPDX-License-Identifier: GPL-2.0-only */
/* The layout of the maps that senders.bpf.c fills in the kernel, and that recorder.c reads. */
#ifndef CLI_PROFILE_RECORD_H
#define CLI_PROFILE_RECORD_H

#include <linux/types.h>

#define RECORD_FRAMES	      24
#define RECORD_ZEROING_FRAMES 48
#define RECORD_COMM_SIZE      16
#define RECORD_SYMBOL_SIZE    80
#define RECORD_MAX_SYMBOLS    8192

/* These take the place of a function's address, for an IPI that carries no function. */
#define RECORD_RESCHEDULE 1
#define RECORD_WAKE_UP	  2

/* The key of the map "counts". */
struct record_origin {
	__u64 function; /* that the targets were asked to run */
	__u64 frames[RECORD_FRAMES]; /* the sender's stack, where it matters; then zeroes */
	/* The name and not the pid, or a build's many children would fill the map. */
	char process[RECORD_COMM_SIZE];
};

struct record_counts {
	__u64 ipis;
	__u64 woke_idle;
	__u64 repeated; /* IPIs that followed others in one system call */
	__u32 pid; /* 0 if several processes had the name */
};

/* The key of the map "zeroing", whose values are nanoseconds. */
struct record_stack {
	__u64 frames[RECORD_ZEROING_FRAMES]; /* those of the timer's interrupt come first */
};

/* The program's only variable, which user space maps. */
struct record_state {
	__u32 counting;
	__u32 possible_cpus;
	__u64 tick_ns;
	__u64 without_room; /* IPIs that found the map "counts" full */
	__u64 unidentified; /* IPIs whose call the target had already run */
};

#endif
