// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/watch.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/clock.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

int watch_for(struct recorder *recorder, double seconds, struct error *error)
{
	struct pollfd signals = { .fd = signals_hold(), .events = POLLIN };
	double end, left;

	if (recorder_start(recorder, error))
		return -1;
	end = seconds > 0 ? clock_seconds() + seconds : INFINITY;
	while (!signals_stop_request() && (left = end - clock_seconds()) > 0) {
		poll(&signals, 1, (int)ceil(fmin(left * 1000, RECORDER_POLL_MILLISECONDS)));
		recorder_poll(recorder);
	}
	return 0;
}

/*
 * Waits for a byte on @start_socket, so that our own fork is not counted. If the command cannot be
 * run, sends errno back.
 */
static _Noreturn void become_command(char *const *argv, int output, const sigset_t *mask,
				     int start_socket)
{
	int cause;
	char go;

	sigprocmask(SIG_SETMASK, mask, NULL);
	dup2(output, STDOUT_FILENO);
	if (read(start_socket, &go, 1) == 1) {
		execvp(argv[0], argv);
		cause = errno;
		send(start_socket, &cause, sizeof(cause), 0);
	}
	_exit(STATUS_FAILED);
}

static int release_command(int start_socket, const char *name, struct error *error)
{
	int cause;

	/* A successful exec closes the other end. */
	if (send(start_socket, "", 1, 0) != 1 ||
	    recv(start_socket, &cause, sizeof(cause), 0) != sizeof(cause))
		return 0;
	return error_status(error, cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
			    "cannot run %s: %s", name, strerror(cause));
}

/* Passes signals on until the command has ended. Returns the last that the terminal sent, or 0. */
static int relay_signals(struct recorder *recorder, int command)
{
	struct pollfd events[] = { { command, POLLIN, 0 }, { signals_hold(), POLLIN, 0 } };
	struct signalfd_siginfo info;
	int typed = 0;

	while (!events[0].revents) {
		poll(events, ARRAY_SIZE(events), RECORDER_POLL_MILLISECONDS);
		recorder_poll(recorder);
		while (read(events[1].fd, &info, sizeof(info)) == sizeof(info)) {
			int number = (int)info.ssi_signo;

			if (number == SIGWINCH)
				continue;
			/* The terminal has signalled the command too, which may choose to go on. */
			if (info.ssi_code == SI_KERNEL && number != SIGHUP) {
				typed = number;
				continue;
			}
			pidfd_send_signal(command, number, NULL, 0);
			if (number != SIGUSR1)
				signals_request_stop(number);
		}
	}
	return typed;
}

int watch_command(struct recorder *recorder, char *const *argv, int output, struct error *error)
{
	int start_socket[2], command, failed, status = 0, typed = 0;
	sigset_t mask;
	pid_t pid;

	sigprocmask(SIG_SETMASK, NULL, &mask);
	signals_hold();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, start_socket))
		return error_errno(error, "cannot start %s", argv[0]);

	pid = fork();
	if (!pid) {
		close(start_socket[0]);
		become_command(argv, output, &mask, start_socket[1]);
	}
	command = pid < 0 ? -1 : pidfd_open(pid, 0);
	failed = command < 0 ? error_errno(error, "cannot start %s", argv[0]) : 0;
	close(start_socket[1]);
	failed = failed || recorder_start(recorder, error) ||
		 release_command(start_socket[0], argv[0], error);
	close(start_socket[0]);

	if (!failed)
		typed = relay_signals(recorder, command);
	if (pid > 0)
		waitpid(pid, &status, 0);
	if (command >= 0)
		close(command);
	if (WIFSIGNALED(status) && WTERMSIG(status) == typed)
		signals_request_stop(typed);
	return failed ? -1 : process_status(status);
}
