// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/file.h"

static _Noreturn void execute(const char *const *argv, int input, int output)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	execvp(argv[0], (char *const *)argv);
	notice("cannot run %s: %m", argv[0]);
	_exit(STATUS_FAILED);
}

pid_t process_start(const struct strings *argv, int input, int output, struct error *error)
{
	pid_t parent = getpid();
	pid_t pid = fork();

	if (pid < 0)
		error_errno(error, "cannot start %s", argv->items[0]);
	if (pid)
		return pid;

	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A parent that died before the prctl sent no signal. */
	if (getppid() != parent)
		_exit(STATUS_FAILED);
	execute((const char *const *)argv->items, input, output);
}

int process_capture(const char *const *argv, bool quiet, char **output, struct error *error)
{
	size_t size = 0;
	int ends[2];
	int status;
	pid_t pid;

	*output = NULL;
	if (pipe2(ends, O_CLOEXEC))
		return error_errno(error, "cannot start %s", argv[0]);

	pid = fork();
	if (!pid) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		if (quiet)
			dup2(null, STDERR_FILENO);
		execute(argv, null, ends[1]);
	}
	close(ends[1]);
	*output = checked(read_all(ends[0], &size));
	close(ends[0]);
	if (size && (*output)[size - 1] == '\n')
		(*output)[size - 1] = '\0';

	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return error_errno(error, "cannot start %s", argv[0]);
	return status ? error_silent(error, process_status(status)) : 0;
}

bool process_is_installed(const char *program)
{
	struct error ignored;
	char *version;
	int failed = process_capture((const char *[]){ program, "--version", NULL }, true, &version,
				     &ignored);

	free(version);
	return !failed;
}

int process_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}
