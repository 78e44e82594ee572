// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session/session.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/session/streams.h"
#include "cli/session/terminal.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

/* From SIGTERM to SIGKILL. A lab's is the shorter, so that it can tidy up within its parent's. */
#define GRACE_SECONDS	  8.0
#define LAB_GRACE_SECONDS 4.0

struct session {
	const struct job *job;
	struct outcome *outcome;
	bool takes_sigusr1;
	pid_t pid;
	int pidfd; /* -1 once the process has been reaped */
	bool stopping;
	double deadline; /* the time limit, or once stopping, the time for SIGKILL */
	struct streams streams;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void signal_process(const struct session *session, int signal_number)
{
	if (session->pidfd >= 0)
		kill(session->pid, signal_number);
}

static void stop(struct session *session)
{
	bool is_lab = session->job->is_lab;

	if (session->stopping)
		return;

	session->stopping = true;
	session->deadline = now() + (is_lab ? LAB_GRACE_SECONDS : GRACE_SECONDS);

	/* A VMM in the lab is asked first, so that it can save its statistics and console. */
	if (!is_lab)
		signal_process(session, SIGTERM);
	else if (!streams_send_signal(&session->streams, SIGTERM))
		signal_process(session, SIGKILL);
}

static void handle_signals(struct session *session)
{
	int signal_number;

	while ((signal_number = signals_next())) {
		if (signal_number == SIGWINCH)
			streams_send_window_size(&session->streams);
		else if (signal_number == SIGUSR1 && session->job->is_lab)
			streams_send_signal(&session->streams, SIGUSR1);
		else if (signal_number == SIGUSR1 && session->takes_sigusr1)
			signal_process(session, SIGUSR1);
	}
	if (signals_stop_request() || session->streams.broken)
		stop(session);
}

static void handle_deadline(struct session *session)
{
	if (now() < session->deadline)
		return;

	if (session->stopping) {
		signal_process(session, SIGKILL);
		session->deadline = INFINITY;
	} else {
		session->outcome->timed_out = true;
		stop(session);
	}
}

static void reap(struct session *session)
{
	int status = 0;

	waitpid(session->pid, &status, 0);
	session->outcome->process_status = process_status(status);
	close(session->pidfd);
	session->pidfd = -1;
}

static void step(struct session *session)
{
	enum {
		SIGNALS = STREAMS_POLL_COUNT,
		PROCESS,
		COUNT
	};
	double seconds = fmin(fmax(session->deadline - now(), 0), 3600);
	struct pollfd fds[COUNT] = {
		[SIGNALS] = { signals_hold(), POLLIN, 0 },
		[PROCESS] = { session->pidfd, POLLIN, 0 },
	};

	streams_prepare_poll(&session->streams, fds);
	poll(fds, COUNT, (int)ceil(seconds * 1000));
	streams_serve(&session->streams, fds);
	if (fds[PROCESS].revents)
		reap(session);
	handle_signals(session);
	handle_deadline(session);
}

static void start(struct session *session, const struct strings *argv)
{
	int to_guest[2] = { -1, -1 }, from_guest[2] = { -1, -1 };

	if (!session->job->command.count)
		reported((session->pid = process_start(argv, STDIN_FILENO, STDOUT_FILENO, &cause)) <
			 0);
	else if (!pipe2(to_guest, O_CLOEXEC) && !pipe2(from_guest, O_CLOEXEC))
		reported((session->pid = process_start(argv, to_guest[0], from_guest[1], &cause)) <
			 0);
	else
		notice_errno("cannot make a pipe");

	close(to_guest[0]);
	close(from_guest[1]);
	streams_init(&session->streams, session->job, from_guest[0], to_guest[1]);
	if (session->pid > 0 && (session->pidfd = pidfd_open(session->pid, 0)) < 0)
		notice_errno("cannot watch %s", argv->items[0]);
	session->streams.broken = session->pidfd < 0;
}

void session_run(const struct strings *argv, const struct job *job, double timeout,
		 bool takes_sigusr1, struct outcome *outcome)
{
	struct session session = {
		.job = job,
		.outcome = outcome,
		.takes_sigusr1 = takes_sigusr1,
		.pidfd = -1,
		.deadline = timeout > 0 ? now() + timeout : INFINITY,
	};

	*outcome = (struct outcome){ 0 };
	if (job->terminal)
		terminal_make_raw();

	start(&session, argv);
	while (session.pidfd >= 0 ||
	       !(session.stopping || session.streams.broken || streams_drained(&session.streams)))
		step(&session);

	terminal_restore();
	streams_close(&session.streams);
	outcome->command_status = session.streams.status;
	outcome->command_started = session.streams.started;
	outcome->broken = session.streams.broken;
}
