// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "vmm/devices.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/stats.h"

/* How often we look for a guest that has halted. */
#define HALT_INTERVAL_MS 500
/* How long output may wait for its reader after a signal or a time-out. */
#define LAST_OUTPUT_MS 200
#define NEVER	       1e30

int supervisor_catch_signals(struct error *error)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction inherited;
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(fatal[0]); i++) {
		/* A signal that we inherited as ignored, as under nohup, stays ignored. */
		if (!sigaction(fatal[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
			sigaddset(&set, fatal[i]);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? error_errno(error, "cannot catch signals") : fd;
}

void supervisor_release_signals(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static double now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void serve_signal(const struct supervisor *supervisor)
{
	struct pollfd messages = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct signalfd_siginfo info;

	if (read(supervisor->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGUSR1) {
		ending_set_signal(&supervisor->vm->ending, (int)info.ssi_signo);
		return;
	}
	/* Waiting for a stalled reader would hold up the signals and the time-out. */
	if (poll(&messages, 1, 0) <= 0)
		return;
	fputs("pvflush: statistics: ", stderr);
	stats_print(supervisor->stats, stderr);
}

/* Waits for at most one interval. False if @deadline has passed, which ends the run. */
static bool wait_for_event(const struct supervisor *supervisor, double deadline)
{
	struct ending *ending = &supervisor->vm->ending;
	struct pollfd events[] = {
		{ .fd = supervisor->signal_fd, .events = POLLIN },
		{ .fd = ending->event_fd, .events = POLLIN },
	};
	double left = deadline - now_ms();
	eventfd_t count;

	if (left <= 0) {
		ending_set(ending, ENDING_TIMEOUT, "the guest timed out after %g s",
			   supervisor->timeout);
		return false;
	}
	poll(events, 2, left < HALT_INTERVAL_MS ? (int)left + 1 : HALT_INTERVAL_MS);
	if (events[0].revents)
		serve_signal(supervisor);
	if (events[1].revents)
		eventfd_read(ending->event_fd, &count);
	return true;
}

static void watch_guest(const struct supervisor *supervisor, double deadline)
{
	struct vm *vm = supervisor->vm;
	double last_look = now_ms();
	uint64_t previous = 0, exits;

	while (!ending_reached(&vm->ending)) {
		wait_for_event(supervisor, deadline);
		if (now_ms() - last_look < HALT_INTERVAL_MS)
			continue;
		last_look = now_ms();
		exits = stats_sum(supervisor->stats, "exits");
		if (vcpus_have_halted(vm, exits != previous))
			ending_set(&vm->ending, ENDING_CLEAN, "the guest halted");
		previous = exits;
	}
}

/* A guest that ended by itself loses no output, however slow its reader. */
static void drain_output(const struct supervisor *supervisor, double deadline)
{
	const struct ending *ending = &supervisor->vm->ending;
	double last_moment;

	while (!devices_are_drained(supervisor->devices) && ending->kind != ENDING_SIGNAL &&
	       wait_for_event(supervisor, deadline))
		continue;

	last_moment = now_ms() + LAST_OUTPUT_MS;
	while (!devices_are_drained(supervisor->devices) && now_ms() < last_moment)
		poll(NULL, 0, 1);
}

void supervisor_run(const struct supervisor *supervisor)
{
	double deadline = supervisor->timeout > 0 ? now_ms() + supervisor->timeout * 1e3 : NEVER;

	vcpus_start(supervisor->vm);
	watch_guest(supervisor, deadline);
	vcpus_stop(supervisor->vm);
	drain_output(supervisor, deadline);
}
