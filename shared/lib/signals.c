// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/signals.h"

#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "shared/lib/strings.h"

static const int stopping[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

static int signal_fd = -1;
static int stop_signal;
static sigset_t earlier_mask;

static bool is_ignored(int signal_number)
{
	struct sigaction action;

	return !sigaction(signal_number, NULL, &action) && action.sa_handler == SIG_IGN;
}

int signals_hold(void)
{
	sigset_t set;

	if (signal_fd >= 0)
		return signal_fd;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		/* Under nohup, SIGHUP stays ignored. */
		if (stopping[i] != SIGHUP || !is_ignored(SIGHUP))
			sigaddset(&set, stopping[i]);
	signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	/* With these blocked, the write or the read that would raise them fails instead. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGTTIN);
	sigprocmask(SIG_BLOCK, &set, &earlier_mask);
	return signal_fd;
}

bool signals_are_held(void)
{
	return signal_fd >= 0;
}

void signals_release(void)
{
	signals_finish();
	close(signal_fd);
	signal_fd = -1;
	sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
}

void signals_request_stop(int signal_number)
{
	if (!stop_signal)
		stop_signal = signal_number;
}

int signals_next(void)
{
	struct signalfd_siginfo info;

	if (signal_fd < 0 || read(signal_fd, &info, sizeof(info)) != sizeof(info))
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		if (stopping[i] == (int)info.ssi_signo)
			signals_request_stop(stopping[i]);
	return (int)info.ssi_signo;
}

int signals_stop_request(void)
{
	while (signals_next())
		;
	return stop_signal;
}

void signals_finish(void)
{
	sigset_t set;

	if (!signals_stop_request())
		return;

	fflush(stdout);
	signal(stop_signal, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, stop_signal);
	raise(stop_signal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}
