// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/restore.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/bench/knob.h"
#include "guest/bench/pool.h"
#include "guest/bench/switches.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"

static const int stop_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM };

volatile sig_atomic_t stop_requests;

/* Switches come first, so that pages which return to a pool are optimised only if HVO was on. */
static int restore(const char *switches, struct error *error)
{
	int failed = switches_restore(switches, error);
	struct error difference;

	if (pools_restore(&difference))
		failed = error_join(error, failed, &difference);
	return failed ? error_prefix(error, "the machine could not be put back as it was") : 0;
}

int restore_after_trial(struct error *error)
{
	struct error ignored;
	sigset_t all, before;
	int failed;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (pools_check(&ignored))
		switches_restore(HVO_SWITCH, &ignored);
	failed = restore("*/nr_overcommit_hugepages", error);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return failed;
}

static void note_stop_request(int signal_number)
{
	(void)signal_number;
	stop_requests++;
}

static _Noreturn void run_child(measure_function *measure, void *context, pid_t parent,
				const sigset_t *mask)
{
	struct error error;
	sigset_t all;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		signal(stop_signals[i], note_stop_request);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, mask, &all);
	status = measure(context, &error) ? error_report(&error) : STATUS_OK;

	sigprocmask(SIG_SETMASK, &all, NULL);
	if (getppid() != parent && restore("*", &error))
		status = error_report(&error);
	exit(status);
}

/* Passes each request to stop on to the child. The caller has blocked all signals. */
static int await_child(pid_t child, struct error *error)
{
	sigset_t awaited;
	int status = 0;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaddset(&awaited, stop_signals[i]);
	while (!waitpid(child, &status, WNOHANG)) {
		int signal_number = sigwaitinfo(&awaited, NULL);

		if (signal_number > 0 && signal_number != SIGCHLD)
			kill(child, SIGTERM);
	}
	if (WIFSIGNALED(status))
		return error_set(error, "the measuring process died: %s",
				 strsignal(WTERMSIG(status)));
	return status ? error_silent(error, WEXITSTATUS(status)) : 0;
}

int run_and_restore(measure_function *measure, void *context, struct error *error)
{
	struct error difference;
	sigset_t all, before;
	int failed;
	pid_t parent = getpid(), child;

	/* A second benchmark would save the first one's changes, and put those back. */
	if (flock(open(HVO_SWITCH, O_RDONLY | O_CLOEXEC), LOCK_EX | LOCK_NB))
		return error_errno(error,
				   "cannot lock " HVO_SWITCH "; is another benchmark running?");

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	/* An inherited SIG_IGN would keep the child's end from being signalled. */
	signal(SIGCHLD, SIG_DFL);
	/* This replaces the SIGKILL that "pvflush bench" has asked for. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	switches_save();
	pools_save();

	child = fork();
	if (child < 0)
		return error_errno(error, "cannot start the measuring process");
	if (!child)
		run_child(measure, context, parent, &before);
	/* Only after the fork, so that the OOM killer may still choose the child. */
	write_text("/proc/self/oom_score_adj", "-1000");
	failed = await_child(child, error);
	if (restore("*", &difference))
		failed = error_join(error, failed, &difference);
	return failed;
}
