// SPDX-License-Identifier: GPL-2.0-only
/*
 * pvflush-workload: times workloads on the kernel that it runs on, for "pvflush bench".
 *
 *	pvflush-workload [--kvm-counters] ROUNDS WORKLOAD:PAGES:HELD:MODE-MASK...
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "guest/bench/machine.h"
#include "guest/bench/pool.h"
#include "guest/bench/settings.h"
#include "guest/bench/trial.h"

static const struct runner {
	const char *name;
	int (*run)(struct trial *trial);
} runners[] = {
	{ "backing", run_backing }, { "churn", run_churn },
	{ "demote", run_demote },   { "fault", run_fault },
	{ "flush", run_flush },	    { "gigantic", run_gigantic },
	{ "pin", run_pin },	    { "pool", run_pool },
	{ "surplus", run_surplus }, { 0 },
};

static volatile sig_atomic_t interrupted;
static sigset_t stop_signals;

static void note_interruption(int signal_number)
{
	interrupted = signal_number;
}

/* On a machine in real use, the pools must be put back however we are ended. */
static void catch_signals(void)
{
	static const int stopping[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM };

	for (size_t i = 0; i < sizeof(stopping) / sizeof(stopping[0]); i++) {
		sigaddset(&stop_signals, stopping[i]);
		signal(stopping[i], note_interruption);
	}
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/*
 * A switch of mode has costs that come once, such as the driver taking the HVO static key. The
 * warm-up shows them. Before the other rounds, one page in and out pays them, in every mode alike.
 */
static int prepare(const struct trial *trial)
{
	int64_t base = pool_size(POOL_2M);

	if (base < 0 || settings_enter_mode(trial->mode))
		return -1;
	if (trial->round && pool_resize(POOL_2M, base + trial->held + 1))
		return -1;
	return pool_resize(POOL_2M, base + trial->held) ?: pool_expect(POOL_2M, base + trial->held);
}

static bool run_trial(const struct runner *runner, struct trial trial)
{
	bool failed = prepare(&trial) || runner->run(&trial);

	if (failed && !interrupted)
		trial_report_failure(&trial);
	if (settings_restore_pools() && !failed) {
		trial_report_failure(&trial);
		failed = true;
	}
	/* Only now, so that sending it disturbs no timing. */
	fflush(stdout);
	return !failed;
}

/* Modes take turns, so that a drift in the host's speed reaches all of them. */
static void run_rounds(const struct runner *runner, struct trial *trial, unsigned int modes,
		       uint32_t rounds)
{
	for (trial->round = 0; trial->round <= rounds; trial->round++)
		for (trial->mode = 0; trial->mode < MODE_COUNT && !interrupted; trial->mode++)
			if ((modes & MODE_BIT(trial->mode)) && !run_trial(runner, *trial))
				modes &= ~MODE_BIT(trial->mode);
}

static uint32_t next_number(char **text)
{
	const char *field = strsep(text, ":");

	return field ? (uint32_t)strtoul(field, NULL, 10) : 0;
}

static int run_request(char *request, uint32_t series, uint32_t rounds)
{
	const char *name = strsep(&request, ":");
	struct trial trial = { .workload = workload_find(name), .series = series };
	const struct runner *runner = runners;

	while (runner->name && strcmp(runner->name, name) != 0)
		runner++;
	trial.pages = next_number(&request);
	trial.held = next_number(&request);
	if (!runner->name || !trial.workload || !trial.pages)
		return failure("bad request for the workload '%s'", name);

	run_rounds(runner, &trial, next_number(&request), rounds);
	return 0;
}

int main(int argc, char **argv)
{
	static char output[1 << 16];
	bool kvm_counters = argc > 1 && !strcmp(argv[1], "--kvm-counters");
	char **next = argv + 1 + kvm_counters;
	int result = kvm_counters ? counters_use_kvm() : 0;
	uint32_t rounds;

	if (argc < 3 + kvm_counters) {
		fputs("pvflush-workload is run by \"pvflush bench\"\n", stderr);
		return 2;
	}

	setvbuf(stdout, output, _IOFBF, sizeof(output));
	catch_signals();
	settings_save();
	machine_report();
	rounds = next_number(next++);
	for (uint32_t series = 0; !result && next[series]; series++)
		result = run_request(next[series], series, rounds);

	/* A pending signal would cut a resize short. */
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	result |= settings_restore();
	if (result)
		fprintf(stderr, "pvflush: %s\n", failure_text());
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
