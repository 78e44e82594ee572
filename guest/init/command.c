// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/command.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/init/program.h"
#include "shared/protocol/plan.h"
#include "shared/lib/process.h"
#include "shared/lib/user.h"

static _Noreturn void execute(const struct plan *plan)
{
	struct error error;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	clearenv();
	for (char *const *variable = plan->environment; *variable; variable++)
		putenv(*variable);

	/* Opening /dev/stdout checks the permissions of the pipe, so every user is given access. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		fchmod(fd, DEFFILEMODE);

	if (!plan->user[0] || !user_become(plan->user[0], &error))
		program_execute(plan->command, &error);
	_exit(error_report(&error));
}

static int start_on_terminal(struct command *command, const struct plan *plan)
{
	command->pid = forkpty(&command->output, NULL, NULL, NULL);
	if (command->pid < 0)
		return -1;
	if (!command->pid)
		execute(plan);

	command->input = dup(command->output);
	command->errors = -1;
	return 0;
}

static int start_on_pipes(struct command *command, const struct plan *plan)
{
	int input[2], output[2], errors[2];

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC))
		return -1;

	command->pid = fork();
	if (command->pid < 0)
		return -1;
	if (!command->pid) {
		setsid();
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		execute(plan);
	}

	close(input[0]);
	close(output[1]);
	close(errors[1]);
	command->input = input[1];
	command->output = output[0];
	command->errors = errors[0];
	fcntl(command->errors, F_SETFL, O_NONBLOCK);
	return 0;
}

int command_start(struct command *command, const struct plan *plan)
{
	if (plan->terminal[0] ? start_on_terminal(command, plan) : start_on_pipes(command, plan))
		return -1;

	fcntl(command->input, F_SETFL, O_NONBLOCK);
	fcntl(command->output, F_SETFL, O_NONBLOCK);
	return 0;
}

int command_run_on_console(const struct plan *plan)
{
	int console = open(GUEST_CONSOLE, O_RDWR | O_NOCTTY | O_CLOEXEC);
	pid_t pid, ended;
	int status;

	/*
	 * Init leads the console's session. If the command did, its exit would hang the console up, and
	 * the kernel would discard the output that the UART had not sent yet.
	 */
	setsid();
	ioctl(console, TIOCSCTTY, 0);
	pid = console < 0 ? -1 : fork();
	if (pid < 0)
		return -1;
	if (!pid) {
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(console, fd);
		execute(plan);
	}

	/* As process 1, init has to reap orphans too. */
	while ((ended = wait(&status)) != pid)
		if (ended < 0)
			return -1;
	return process_status(status);
}
