// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/command.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/error.h"

static _Noreturn void execute(const struct plan *plan)
{
	sigset_t none;
	int cause;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	environ = plan->environment;
	execvp(plan->command[0], plan->command);

	cause = errno;
	notice("cannot run %s in the guest: %s%s", plan->command[0], strerror(cause),
	       cause == ENOENT ? " (--copy brings a program from the host)" : "");
	_exit(cause == ENOENT ? 127 : 126);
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
