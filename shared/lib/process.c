// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/signals.h"

static pid_t start(const char *const *argv, const int streams[static 3], process_confine *confine,
		   struct error *error)
{
	pid_t parent = getpid();
	pid_t pid = fork();
	sigset_t none;

	if (pid < 0)
		error_errno(error, "cannot start %s", argv[0]);
	if (pid)
		return pid;

	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A parent that died before the prctl sent no signal. */
	if (getppid() != parent)
		_exit(STATUS_FAILED);

	/* We end the child with SIGTERM, so it must not inherit a SIGTERM that is ignored. */
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(streams[fd], fd);
	if (!confine || !confine())
		execvp(argv[0], (char *const *)argv);
	notice("cannot run %s: %m", argv[0]);
	_exit(STATUS_FAILED);
}

pid_t process_start(const struct strings *argv, int input, int output, struct error *error)
{
	return start((const char *const *)argv->items, (int[]){ input, output, STDERR_FILENO },
		     NULL, error);
}

/* Returns false if a signal asks us to stop before @fd is readable. */
static bool wait_until_readable(int fd)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { signals_hold(), POLLIN, 0 } };

	while (!fds[0].revents && !signals_stop_request())
		poll(fds, ARRAY_SIZE(fds), -1);
	return !signals_stop_request();
}

/* Ends a process group, such as a build. As a subreaper, we can wait for its orphans too. */
static void end_group(pid_t leader)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* A child that has not called setsid() yet has no children either. */
	if (kill(-leader, SIGTERM))
		kill(leader, SIGTERM);
	waitpid(leader, NULL, 0);
	while (waitpid(-leader, NULL, 0) > 0)
		;
}

static int finish(pid_t pid, struct error *error)
{
	int pidfd = pidfd_open(pid, 0);
	bool stopped = pidfd >= 0 && !wait_until_readable(pidfd);
	int status;

	close(pidfd);
	if (stopped) {
		end_group(pid);
		return error_silent(error, 128 + signals_stop_request());
	}
	if (waitpid(pid, &status, 0) < 0)
		return error_errno(error, "cannot wait for a program");
	return status ? error_silent(error, process_status(status)) : 0;
}

static int run(const char *const *argv, int output, bool quiet, process_confine *confine,
	       struct error *error)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	bool were_held = signals_are_held();
	int failed;
	pid_t pid;

	signals_hold();
	pid = start(argv, (int[]){ null, output, quiet ? null : STDERR_FILENO }, confine, error);
	close(null);
	failed = pid < 0 ? -1 : finish(pid, error);
	if (!were_held)
		signals_release();
	return failed;
}

int process_run(const struct strings *argv, struct error *error)
{
	return run((const char *const *)argv->items, STDOUT_FILENO, false, NULL, error);
}

static int capture(const char *const *argv, bool quiet, process_confine *confine, char **output,
		   struct error *error)
{
	int file = memfd_create("output", MFD_CLOEXEC);
	size_t size = 0;
	int failed;

	*output = NULL;
	if (file < 0)
		return error_errno(error, "cannot start %s", argv[0]);

	failed = run(argv, file, quiet, confine, error);
	lseek(file, 0, SEEK_SET);
	*output = checked(read_all(file, &size));
	close(file);
	if (size && (*output)[size - 1] == '\n')
		(*output)[size - 1] = '\0';
	return failed;
}

int process_capture(const char *const *argv, bool quiet, char **output, struct error *error)
{
	return capture(argv, quiet, NULL, output, error);
}

int process_capture_confined(const char *const *argv, process_confine *confine, char **output,
			     struct error *error)
{
	return capture(argv, true, confine, output, error);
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
