/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loads senders.bpf.c into the kernel, and reads what it has counted. Call recorder_open(),
 * recorder_start(), recorder_stop() and recorder_close(), in that order. Only our file descriptors
 * keep the program loaded, so the kernel removes it however we end.
 */
#ifndef CLI_PROFILE_RECORDER_H
#define CLI_PROFILE_RECORDER_H

#include <stdint.h>

#include "cli/profile/huge_pages.h"
#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* The IPIs that processes of one name sent from one place. */
struct sender {
	char *function; /* as the kernel names it: "name", or "name [module]" */
	struct strings stack; /* only for calls that may be HVO's; otherwise empty */
	char *process; /* its name, which may hold any bytes */
	uint32_t pid; /* 0 if there were several */
	uint64_t ipis, woke_idle;
	uint64_t repeated; /* IPIs that followed others in one system call */
};

/* The "functions" of IPIs that carry none. */
#define FUNCTION_RESCHEDULE "(reschedule)"
#define FUNCTION_WAKE_UP    "(wake-up)"

struct recording {
	struct sender *senders;
	size_t count;
	double seconds;
	uint64_t interrupts; /* the rise in /proc/interrupts */
	uint64_t without_room; /* IPIs that found the table full */
	uint64_t nested; /* events that came while their CPU was counting another */
	uint64_t unidentified; /* IPIs whose call had already been run */
	bool by_tracepoints;
	struct huge_pages huge_pages;

	/* Each is NULL or a clause, which recording_free() frees. */
	char *interrupts_doubt; /* why @interrupts is only a lower bound */
	char *machine_change; /* what happened meanwhile that rules out any advice */
};

#define RECORDER_POLL_MILLISECONDS 100

struct recorder;

/*
 * Attaches the program. That patches the kernel's text, with IPIs, so counting waits for
 * recorder_start(). @entries is the most senders that can be told apart.
 */
struct recorder *recorder_open(uint32_t entries, struct error *error);
int recorder_start(struct recorder *recorder, struct error *error);
/* Call this every RECORDER_POLL_MILLISECONDS, so that huge pages that come and go are seen. */
void recorder_poll(struct recorder *recorder);
int recorder_stop(struct recorder *recorder, struct recording *recording, struct error *error);
void recorder_close(struct recorder *recorder);

void recording_free(struct recording *recording);

#endif
