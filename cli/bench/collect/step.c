// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/collect/step.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/clock.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

#define LINES_KEPT	  20
#define POLL_MILLISECONDS 100

static void keep_last_lines(const char *text, json_t *messages)
{
	struct strings lines = { 0 };

	strings_split(&lines, text, "\r\n");
	for (size_t i = lines.count > LINES_KEPT ? lines.count - LINES_KEPT : 0; i < lines.count;
	     i++)
		json_array_append_new(messages, json_string(lines.items[i]));
	strings_free(&lines);
}

/* Copies @fd to our stderr and to @copy. Returns false if it gave up before the input ended. */
static bool relay(int fd, FILE *copy, double deadline, bool heeds_signals)
{
	struct pollfd input = { fd, POLLIN, 0 };

	while (clock_seconds() < deadline && !(heeds_signals && signals_stop_request())) {
		char data[4096];
		ssize_t count;

		if (poll(&input, 1, POLL_MILLISECONDS) <= 0)
			continue;
		count = read(fd, data, sizeof(data));
		if (count <= 0)
			return true;
		fwrite(data, 1, (size_t)count, stderr);
		fwrite(data, 1, (size_t)count, copy);
	}
	return false;
}

static int supervise(pid_t pid, int fd, FILE *copy, double deadline)
{
	bool in_time = relay(fd, copy, deadline, true);
	int status = 0;

	/* A child that has not yet made its process group has no children either. */
	if (!in_time && kill(-pid, SIGTERM))
		kill(pid, SIGTERM);
	if (!in_time && !relay(fd, copy, clock_seconds() + STEP_GRACE_SECONDS, false))
		kill(-pid, SIGKILL);
	waitpid(pid, &status, 0);
	return in_time || signals_stop_request() ? process_status(status) : STATUS_TIMEOUT;
}

int step_run(const struct strings *argv, const char *output, double deadline, json_t *messages)
{
	struct strings wrapped = { 0 };
	struct error error;
	struct text said;
	int ends[2], status;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC)) {
		error_errno(&error, "cannot make a pipe");
		return error_report(&error);
	}
	strings_append(&wrapped, "sh", "-c", "exec \"$@\" </dev/null 2>&1 >\"$0\"", output);
	strings_extend(&wrapped, argv);
	pid = process_start(&wrapped, STDIN_FILENO, ends[1], &error);
	strings_free(&wrapped);
	close(ends[1]);

	text_open(&said);
	status = pid < 0 ? error_report(&error) : supervise(pid, ends[0], said.stream, deadline);
	close(ends[0]);
	keep_last_lines(text_close(&said), messages);
	free(said.data);
	return status;
}
