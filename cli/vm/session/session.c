// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/session/session.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "cli/vm/launch/builtin.h"
#include "cli/vm/session/streams.h"
#include "shared/lib/clock.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

/*
 * The time from SIGTERM to SIGKILL. "pvflush lab" may itself be the VM process of an outer session,
 * so it gives the lab less time, and has some left to clean up.
 */
#define GRACE_SECONDS	  8.0
#define LAB_GRACE_SECONDS 4.0

/* The time that a guest gets to unmount its disks, before its VMM gets SIGTERM. */
#define UNMOUNT_SECONDS 5.0

/* How much of the console's end is shown after a crash: enough for an oops and the panic after it. */
#define TAIL_BYTES 8192

struct session {
	const struct boot *boot;
	const struct machine *machine;
	bool is_our_vmm;
	pid_t pid;
	int pidfd; /* -1 once the process has been reaped */
	int process_status; /* as a shell gives it */
	bool stopping;
	bool unmounting; /* the first step of stopping, where there are disks */
	bool timed_out;
	double deadline; /* the time limit, or once stopping, the time for the next step */
	struct streams streams;
};

/* Passes every key to the guest, except Ctrl-], which raises SIGINT. False if the mode is unchanged. */
static bool make_terminal_raw(const struct job *job, struct termios *saved)
{
	struct termios mode;

	/* A background job must leave the terminal to the foreground one. */
	if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, saved))
		return false;

	mode = *saved;
	cfmakeraw(&mode);
	/* Our messages need output processing. streams.c turns it off for the command's output. */
	if (job->command.count)
		mode.c_oflag = saved->c_oflag;
	mode.c_lflag |= ISIG;
	mode.c_cc[VINTR] = ']' & 0x1f;
	mode.c_cc[VQUIT] = _POSIX_VDISABLE;
	mode.c_cc[VSUSP] = _POSIX_VDISABLE;
	return !tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

static void signal_process(const struct session *session, int signal_number)
{
	if (session->pidfd >= 0)
		kill(session->pid, signal_number);
}

static void terminate(struct session *session)
{
	bool is_lab = session->boot->is_lab;

	session->unmounting = false;
	session->deadline = clock_seconds() + (is_lab ? LAB_GRACE_SECONDS : GRACE_SECONDS);

	/* A VMM in the lab is asked first, so that it can save its statistics and console. */
	if (is_lab && streams_send_signal(&session->streams, SIGTERM))
		return;
	/* The lab's QEMU would print a message on SIGTERM. With --gdb it gets one, to remove the socket. */
	signal_process(session, is_lab && !session->machine->gdb ? SIGKILL : SIGTERM);
}

static void stop(struct session *session)
{
	const struct vm_config *vm = &session->machine->vm;
	bool writes_disks = false;

	if (session->stopping)
		return;
	session->stopping = true;

	for (size_t i = 0; i < vm->disk_count; i++)
		writes_disks |= !vm->disks[i].read_only;
	session->unmounting = writes_disks && streams_send_power_off(&session->streams);
	if (session->unmounting)
		session->deadline = clock_seconds() + UNMOUNT_SECONDS;
	else
		terminate(session);
}

static void handle_signals(struct session *session)
{
	int signal_number;

	while ((signal_number = signals_next())) {
		if (signal_number == SIGWINCH)
			streams_send_window_size(&session->streams);
		else if (signal_number == SIGUSR1 && session->boot->is_lab)
			streams_send_signal(&session->streams, SIGUSR1);
		else if (signal_number == SIGUSR1 && session->is_our_vmm)
			signal_process(session, SIGUSR1);
	}
	if (signals_stop_request() || session->streams.broken)
		stop(session);
}

static void handle_deadline(struct session *session)
{
	if (clock_seconds() < session->deadline)
		return;

	if (session->unmounting) {
		terminate(session);
	} else if (session->stopping) {
		signal_process(session, SIGKILL);
		session->deadline = INFINITY;
	} else {
		session->timed_out = true;
		stop(session);
	}
}

static void step(struct session *session)
{
	enum {
		SIGNALS = STREAMS_POLL_COUNT,
		PROCESS,
		COUNT
	};
	double seconds = fmin(fmax(session->deadline - clock_seconds(), 0), 3600);
	struct pollfd fds[COUNT] = {
		[SIGNALS] = { signals_hold(), POLLIN, 0 },
		[PROCESS] = { session->pidfd, POLLIN, 0 },
	};
	int status = 0;

	streams_prepare_poll(&session->streams, fds);
	poll(fds, COUNT, (int)ceil(seconds * 1000));
	streams_serve(&session->streams, fds);
	if (fds[PROCESS].revents) {
		waitpid(session->pid, &status, 0);
		session->process_status = process_status(status);
		close(session->pidfd);
		session->pidfd = -1;
	}
	handle_signals(session);
	handle_deadline(session);
}

static void start(struct session *session, const struct job *job, const struct strings *argv,
		  struct error *error)
{
	int to_guest[2] = { -1, -1 }, from_guest[2] = { -1, -1 };

	if (!job->command.count)
		session->pid = process_start(argv, STDIN_FILENO, STDOUT_FILENO, error);
	else if (!pipe2(to_guest, O_CLOEXEC) && !pipe2(from_guest, O_CLOEXEC))
		session->pid = process_start(argv, to_guest[0], from_guest[1], error);
	else
		error_errno(error, "cannot make a pipe");

	close(to_guest[0]);
	close(from_guest[1]);
	streams_init(&session->streams, job, from_guest[0], to_guest[1], error);
	if (session->pid > 0 && (session->pidfd = pidfd_open(session->pid, 0)) < 0)
		error_errno(error, "cannot watch %s", argv->items[0]);
	session->streams.broken = session->pidfd < 0;
}

/* The end of the console, from the start of a line, with nothing that a terminal would act on. */
static const char *read_console_tail(const char *path, char tail[static TAIL_BYTES + 1])
{
	/* O_NONBLOCK, because a guest can replace a console file in its share with a FIFO. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	off_t start = MAX(lseek(fd, 0, SEEK_END) - TAIL_BYTES, 0);
	ssize_t count = pread(fd, tail, TAIL_BYTES, start);
	size_t kept = 0;

	close(fd);
	for (ssize_t i = 0; i < count; i++)
		if (isprint((unsigned char)tail[i]) || tail[i] == '\n')
			tail[kept++] = tail[i];
	tail[kept] = '\0';
	return start && strchr(tail, '\n') ? strchr(tail, '\n') + 1 : tail;
}

static void show_tail(const char *tail)
{
	if (!*tail)
		return;
	notice("the kernel's last lines:");
	fprintf(stderr, "%s%s", tail, tail[strlen(tail) - 1] == '\n' ? "" : "\n");
}

/* Why a VMM exited with 0 before the command's status arrived. NULL if the guest chose to end. */
static const char *cause_of_early_end(const struct session *session, const char *tail)
{
	/* Our VMM detects a panic itself, so there this text can only be a program's output. */
	if (!session->is_our_vmm && strstr(tail, "Kernel panic - not syncing"))
		return "the guest's kernel panicked";
	if (session->boot->channel != CHANNEL_CONSOLE && !session->streams.started)
		return "the guest ended before its command started";
	if (session->boot->is_lab)
		return "the lab ended before its command did";
	/* QEMU exits with 0 after both a reboot and a triple fault, but Linux announces a reboot. */
	return !session->is_our_vmm && !strstr(tail, "reboot: ") ? "the guest crashed" : NULL;
}

static int report_outcome(const struct session *session, double timeout, struct error *error)
{
	const struct streams *streams = &session->streams;
	bool booting = !streams->started && session->boot->channel != CHANNEL_CONSOLE;
	int process = session->process_status;
	char buffer[TAIL_BYTES + 1];
	const char *tail = read_console_tail(session->boot->console, buffer);
	const char *cause = cause_of_early_end(session, tail);

	if (signals_stop_request())
		return error_silent(error, 128 + signals_stop_request());
	if (session->timed_out) {
		if (notice_would_block(1000))
			return error_silent(error, STATUS_TIMEOUT);
		show_tail(booting ? tail : "");
		return error_status(error, STATUS_TIMEOUT, "timed out after %g s%s", timeout,
				    booting ? "; the guest was still booting" : "");
	}
	if (streams->broken || streams->setup_failed)
		return -1;

	if (process > 128)
		return error_set(error, "the VMM was ended by a signal: %s",
				 strsignal(process - 128));
	if (process)
		return error_silent(error, process == STATUS_USAGE ? STATUS_USAGE : STATUS_FAILED);
	if (streams->status >= 0)
		return streams->status ? error_silent(error, streams->status) : 0;
	if (!cause)
		return 0;
	show_tail(tail);
	return error_set(error, "%s", cause);
}

int session_run(const struct machine *machine, const struct boot *boot, const struct job *job,
		const struct strings *argv, struct error *error)
{
	double timeout = machine->vm.timeout;
	struct session session = {
		.boot = boot,
		.machine = machine,
		.is_our_vmm = machine->launcher == &launcher_builtin,
		.pidfd = -1,
		.deadline = timeout > 0 ? clock_seconds() + timeout : INFINITY,
	};
	struct termios saved;
	bool raw = job->terminal && make_terminal_raw(job, &saved);

	start(&session, job, argv, error);
	session.streams.modules = boot->modules;
	session.streams.owns_terminal = raw;
	while (session.pidfd >= 0 ||
	       !(session.stopping || session.streams.broken || streams_drained(&session.streams)))
		step(&session);

	if (raw)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	streams_close(&session.streams);
	return report_outcome(&session, timeout, error);
}
