// SPDX-License-Identifier: GPL-2.0-only
/* command: the user's own program, between a setup and a teardown that are not timed. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/bench/trial.h"
#include "shared/lib/process.h"
#include "shared/lib/user.h"

/* Of a step's output, this much of the end is kept, to be shown if it fails. */
#define OUTPUT_KEPT 8192
/* A step that is told to end has this many seconds to do so. */
#define GRACE_SECONDS 10

struct step {
	const char *name;
	char *const *argv;
	const char *user; /* NULL for root */
	int earlier_stops; /* requests that do not stop it */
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
	/* For root, this only sets those variables where they are missing. */
	return user_become(user ?: "0", error);
}

static _Noreturn void execute(const struct user_command *command, const struct step *step,
			      int output)
{
	struct error error;

	setpgid(0, 0);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (enter_surroundings(command, step->user, &error))
		_exit(error_report(&error));
	execvp(step->argv[0], step->argv);
	error_errno(&error, "cannot run %s", step->argv[0]);
	error.status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	_exit(error_report(&error));
}

static off_t start_of_kept(int output)
{
	return MAX(lseek(output, 0, SEEK_END) - OUTPUT_KEPT, 0);
}

/* Returns its status, as a shell would. */
static int await_step(const struct step *step, pid_t pid, int output)
{
	struct pollfd ended = { .fd = pidfd_open(pid, 0), .events = POLLIN };
	int status = 0, seconds_told = 0;

	while (ended.fd >= 0 && poll(&ended, 1, 1000) <= 0) {
		/* Endless output must not fill the memory. */
		fallocate(output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  start_of_kept(output));
		if (stop_requests == step->earlier_stops)
			continue;
		if (!seconds_told || seconds_told >= GRACE_SECONDS)
			kill(-pid, seconds_told ? SIGKILL : SIGTERM);
		seconds_told++;
	}
	/* Its children may have ignored the request. Until it is reaped, the group's id stays its own. */
	if (stop_requests != step->earlier_stops)
		kill(-pid, SIGKILL);
	close(ended.fd);
	return waitpid(pid, &status, 0) < 0 ? STATUS_FAILED : process_status(status);
}

static void show_output(int output)
{
	char text[OUTPUT_KEPT];
	ssize_t count = pread(output, text, sizeof(text), start_of_kept(output));

	if (count <= 0)
		return;
	fwrite(text, 1, (size_t)count, stderr);
	if (text[count - 1] != '\n')
		fputc('\n', stderr);
}

/* The output goes to a file, since a daemon that the step leaves behind would hold a pipe open. */
static int run_step(const struct trial *trial, const struct step *step, struct error *error)
{
	int output = memfd_create("output", MFD_CLOEXEC);
	pid_t pid = output < 0 || fcntl(output, F_SETFL, O_APPEND) ? -1 : fork();
	int failed = 0, status;

	if (!pid)
		execute(trial->command, step, output);
	status = pid < 0 ? 0 : await_step(step, pid, output);
	if (pid < 0)
		failed = error_errno(error, "cannot start %s", step->name);
	else if (status)
		failed = error_set(error, "%s ended with status %d", step->name, status);
	if (status && stop_requests == step->earlier_stops) {
		notice("in the mode %s, %s", mode_names[trial->mode], error->message);
		show_output(output);
	}
	close(output);
	return failed;
}

static int run_script(const struct trial *trial, const char *name, const char *script,
		      int earlier_stops, struct error *error)
{
	char *const argv[] = { "/bin/sh", "-c", (char *)script, NULL };

	return script ? run_step(trial, &(struct step){ name, argv, NULL, earlier_stops }, error) :
			0;
}

static int time_command(struct trial *trial, struct error *error)
{
	const struct step step = { "the command", trial->command->argv.items, trial->command->user,
				   0 };
	int64_t made = -sum_after("/proc/vmstat", "htlb_buddy_alloc_success", 0, 1);
	int64_t growth = -sum_after("/proc/meminfo", "Hugetlb:", 0, 1);
	int failed;

	phase_start(trial);
	/* Every write to nr_hugepages waits for the kernel's worker, even one that changes nothing. */
	failed = run_step(trial, &step, error) ?: pool_resize(POOL_2M, pool_size(POOL_2M), error);
	phase_stop(trial);
	/* A command may end well when it is told to, with its work undone. */
	if (failed || stop_requests)
		return failed ?: error_set(error, "interrupted");

	/* The kernel counts only new pages of 2 MiB. The others show if they change the total. */
	made += sum_after("/proc/vmstat", "htlb_buddy_alloc_success", 0, 1);
	growth += sum_after("/proc/meminfo", "Hugetlb:", 0, 1);
	phase_add_figure(trial, "huge_pages",
			 (double)MAX(made, llabs(growth) * 1024 / (int64_t)PAGE_2M));
	return 0;
}

int workload_command(struct trial *trial, struct error *error)
{
	struct error untidy;
	int failed;

	if (!trial->command->argv.count)
		return error_usage(error, "there is no command");
	failed = run_script(trial, "the setup", trial->command->setup, 0, error) ?:
			 time_command(trial, error);
	/* Even a setup that failed or was interrupted may have left something behind. */
	if (run_script(trial, "the teardown", trial->command->teardown, stop_requests, &untidy))
		failed = error_join(error, failed, &untidy);
	if (!failed)
		phase_report(trial, "run");
	return failed;
}
