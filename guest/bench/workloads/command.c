// SPDX-License-Identifier: GPL-2.0-only
/* command: the user's own program, between a setup and a teardown that are not timed. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/bench/pool.h"
#include "guest/bench/restore.h"
#include "guest/bench/workloads/workloads.h"
#include "shared/lib/clock.h"
#include "shared/lib/process.h"
#include "shared/lib/user.h"

/* The last this many bytes of a step's output are kept, to be shown if the step fails. */
#define OUTPUT_KEPT 8192
/* A step that is told to end has this many seconds to do so. */
#define GRACE_SECONDS 10
/* In the warm-up, huge pages are counted this often, as a command may free them before it ends. */
#define MEMORY_WATCH_MILLISECONDS 10

struct command_step {
	const char *name;
	char *const *argv;
	const char *user; /* NULL for root */
	int earlier_stops; /* stop_requests when it started; those do not stop it */
	int status; /* once it has ended, as a shell gives it */
};

/*
 * All steps write to one pipe, which stays open. A daemon that the setup has started may then go on
 * writing during the command, where a pipe for each step would end it with SIGPIPE.
 */
static int output_pipe[2] = { -1, -1 };

/* The end of a step's output. Byte n of the output is at n % OUTPUT_KEPT. */
struct output_tail {
	char ring[OUTPUT_KEPT];
	size_t total;
};

static int enter_surroundings(const struct user_command *command, const char *user,
			      struct error *error)
{
	if (command->workdir && chdir(command->workdir))
		return error_errno(error, "cannot enter %s", command->workdir);
	if (user) {
		unsetenv("HOME");
		unsetenv("USER");
		unsetenv("LOGNAME");
	}
	for (size_t i = 0; i < command->variables.count; i++)
		putenv(command->variables.items[i]);
	/* For root, this only sets HOME, USER and LOGNAME where they are missing. */
	return user_become(user ?: "0", error);
}

static _Noreturn void execute(const struct user_command *command, const struct command_step *step)
{
	struct error error;

	setpgid(0, 0);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output_pipe[1], STDOUT_FILENO);
	dup2(output_pipe[1], STDERR_FILENO);
	if (enter_surroundings(command, step->user, &error))
		_exit(error_report(&error));
	execvp(step->argv[0], step->argv);
	error_errno(&error, "cannot run %s", step->argv[0]);
	error.status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	_exit(error_report(&error));
}

static int open_output_pipe(void)
{
	if (output_pipe[0] >= 0)
		return 0;
	if (pipe2(output_pipe, O_CLOEXEC))
		return -1;
	/* A command that runs as another user must be able to open /dev/stdout. */
	fchmod(output_pipe[1], 0622);
	return fcntl(output_pipe[0], F_SETFL, O_NONBLOCK);
}

/* Reads no more than the pipe holds now, so that a writer which never stops cannot keep us here. */
static void read_output(struct output_tail *tail)
{
	int waiting = 0;

	ioctl(output_pipe[0], FIONREAD, &waiting);
	while (waiting > 0) {
		size_t start = tail->total % OUTPUT_KEPT;
		ssize_t count = read(output_pipe[0], tail->ring + start, OUTPUT_KEPT - start);

		if (count <= 0)
			return;
		tail->total += (size_t)count;
		waiting -= (int)count;
	}
}

static void show_output(const struct output_tail *tail)
{
	size_t end = tail->total % OUTPUT_KEPT;

	if (tail->total >= OUTPUT_KEPT)
		fwrite(tail->ring + end, 1, OUTPUT_KEPT - end, stderr);
	fwrite(tail->ring, 1, end, stderr);
	if (tail->total && tail->ring[(tail->total - 1) % OUTPUT_KEPT] != '\n')
		fputc('\n', stderr);
}

static bool must_stop(const struct command_step *step)
{
	return stop_requests != step->earlier_stops;
}

/* Returns the step's status, as a shell would. */
static int await_step(struct trial *trial, const struct command_step *step, pid_t pid,
		      struct output_tail *tail)
{
	struct pollfd events[] = { { pidfd_open(pid, 0), POLLIN, 0 },
				   { output_pipe[0], POLLIN, 0 } };
	double deadline = INFINITY;
	int status = 0;

	while (events[0].fd >= 0 && !events[0].revents && clock_seconds() < deadline) {
		if (must_stop(step) && isinf(deadline)) {
			kill(-pid, SIGTERM);
			deadline = clock_seconds() + GRACE_SECONDS;
		}
		/* The time-out also catches a signal that came just before the call. */
		poll(events, ARRAY_SIZE(events), trial->round ? 1000 : MEMORY_WATCH_MILLISECONDS);
		memory_watch(trial);
		read_output(tail);
	}
	/* Its children may have ignored SIGTERM. The group's id cannot be reused before waitpid(). */
	if (must_stop(step))
		kill(-pid, SIGKILL);
	close(events[0].fd);
	return waitpid(pid, &status, 0) < 0 ? STATUS_FAILED : process_status(status);
}

static int run_step(struct trial *trial, struct command_step *step, struct error *error)
{
	struct output_tail tail = { .total = 0 };
	pid_t pid = open_output_pipe() ? -1 : fork();

	if (pid < 0)
		return error_errno(error, "cannot start %s", step->name);
	if (!pid)
		execute(trial->command, step);
	step->status = await_step(trial, step, pid, &tail);
	if (!step->status)
		return 0;

	error_set(error, "%s ended with status %d", step->name, step->status);
	if (!must_stop(step)) {
		notice("in the mode %s, %s", mode_names[trial->mode], error->message);
		show_output(&tail);
	}
	return -1;
}

static int run_script(struct trial *trial, const char *name, const char *script, int earlier_stops,
		      struct error *error)
{
	char *const argv[] = { "/bin/sh", "-c", (char *)script, NULL };
	struct command_step step = { .name = name, .argv = argv, .earlier_stops = earlier_stops };

	return script ? run_step(trial, &step, error) : 0;
}

/* What tells whether a command made the kernel allocate or free huge pages. */
struct page_counts {
	int64_t total_2m, total_1g;
	int64_t allocated_2m; /* since the boot */
	int64_t isolated_4k; /* since the boot */
};

static struct page_counts read_page_counts(void)
{
	return (struct page_counts){
		.total_2m = knob_number(POOL_2M "nr_hugepages"),
		.total_1g = knob_number(POOL_1G "nr_hugepages"),
		.allocated_2m = knob_sum("/proc/vmstat", "htlb_buddy_alloc_success", 0, 1),
		.isolated_4k = knob_sum("/proc/vmstat", "compact_isolated", 0, 1),
	};
}

/*
 * In units of 2 MiB. The kernel does not count the 1 GiB pages that it allocates, but it counts the
 * small pages that it isolates to make one. Compaction adds to that count, so the result may be too
 * high, but a 1 GiB page that came and went is never missed.
 */
static int64_t huge_pages_moved(const struct page_counts *before, const struct page_counts *after)
{
	int64_t allocated_2m = after->allocated_2m - before->allocated_2m;
	int64_t isolated = after->isolated_4k - before->isolated_4k;
	int64_t allocated_1g = after->total_1g < 0 ? 0 : isolated / (int64_t)(PAGE_1G / PAGE_4K);

	return MAX(allocated_2m, llabs(after->total_2m - before->total_2m)) +
	       MAX(allocated_1g, llabs(after->total_1g - before->total_1g)) *
		       (int64_t)(PAGE_1G / PAGE_2M);
}

static int time_command(struct trial *trial, struct error *error)
{
	struct command_step step = { .name = "the command",
				     .argv = trial->command->argv.items,
				     .user = trial->command->user };
	struct page_counts before = read_page_counts(), after;
	bool failed;

	phase_start(trial);
	failed = run_step(trial, &step, error) || pool_await_worker(error);
	phase_stop(trial);
	trial->command_status = step.status;
	if (failed)
		return -1;
	/* A command that is told to stop may exit with 0, though its work is undone. */
	if (stop_requests)
		return error_set(error, "interrupted");

	after = read_page_counts();
	phase_add_figure(trial, "huge_pages", (double)huge_pages_moved(&before, &after));
	return 0;
}

int workload_command(struct trial *trial, struct error *error)
{
	struct error untidy;
	int failed;

	if (!trial->command->argv.count)
		return error_usage(error, "there is no command");
	failed = run_script(trial, "the setup", trial->command->setup, 0, error);
	failed = failed ?: time_command(trial, error);
	/* Even a setup that failed or was interrupted may have left something behind. */
	if (run_script(trial, "the teardown", trial->command->teardown, stop_requests, &untidy))
		failed = error_join(error, failed, &untidy);
	if (!failed)
		phase_report(trial, "run");
	return failed;
}
