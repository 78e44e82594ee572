// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-qemu runs QEMU, and does for it what its command line cannot. */
#include <argp.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/qemu/pin.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"
#include "shared/lib/error.h"
#include "shared/lib/virtiofsd.h"

const char *argp_program_version = "pvflush-qemu " PACKAGE_VERSION;

struct request {
	struct cpulist pin;
	struct strings shares;
	struct strings command;
};

enum {
	OPTION_PIN = 0x100,
	OPTION_SHARE
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;
	struct error error;

	switch (key) {
	case OPTION_PIN:
		if (cpulist_parse(&request->pin, text, UINT16_MAX, &error))
			return fail_usage("--pin: %s", error.message);
		return 0;
	case OPTION_SHARE:
		strings_add(&request->shares, text);
		return 0;
	case ARGP_KEY_ARG:
		strings_add(&request->command, text);
		return 0;
	case ARGP_KEY_NO_ARGS:
		return fail_usage("QEMU's command line is missing");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "pin", OPTION_PIN, "CPULIST", 0, "Host CPUs, given to the vCPUs in turn", 0 },
	{ "share", OPTION_SHARE, "DIR", 0, "A directory, with the tag share0, share1, ...", 0 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "-- QEMU [ARG...]",
	.doc = "Run QEMU with pinned vCPUs and shared directories. Usually started by \"pvflush run --vmm qemu\".",
};

/* Lets QEMU inherit @socket, as the character device @id. */
static void hand_over(struct strings *command, const char *id, int socket)
{
	fcntl(socket, F_SETFD, 0);
	strings_add(command, "-chardev");
	strings_addf(command, "socket,id=%s,fd=%d", id, socket);
}

static int add_shares(struct request *request)
{
	for (size_t i = 0; i < request->shares.count; i++) {
		struct virtiofsd server;
		struct error error;
		char tag[32];

		if (virtiofsd_start(&server, request->shares.items[i], &error))
			return fail("share %s: %s", request->shares.items[i], error.message);
		snprintf(tag, sizeof(tag), "share%zu", i);
		hand_over(&request->command, tag, server.socket);
		strings_add(&request->command, "-device");
		strings_addf(&request->command, "vhost-user-fs-pci,chardev=%s,tag=%s", tag, tag);
	}
	return STATUS_OK;
}

/*
 * Our stderr is the guest command's too. It should not hear that vCPUs outnumber the host's CPUs,
 * which scaling tests intend, or that QEMU obeys our signal.
 */
static void forward_messages(int fd)
{
	FILE *stream = checked(fdopen(fd, "r"));
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stream) > 0)
		if (!strstr(line, "exceeds the recommended cpus") &&
		    !strstr(line, "terminating on signal"))
			fputs(line, stderr);
	free(line);
	fclose(stream);
}

static pid_t start(const struct strings *command, int messages)
{
	int own = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	pid_t pid;

	dup2(messages, STDERR_FILENO);
	reported((pid = process_start(command, STDIN_FILENO, STDOUT_FILENO, &cause)) < 0);
	dup2(own, STDERR_FILENO);
	close(own);
	close(messages);
	return pid;
}

static volatile sig_atomic_t qemu;

/* QEMU is asked rather than killed, so that it puts the terminal's modes back. */
static void pass_signal_on(int signal_number)
{
	kill(qemu, signal_number);
}

static int run(struct request *request)
{
	int monitor[2], messages[2];
	int status = STATUS_OK;
	int ending = 0;

	if (pipe2(messages, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, monitor))
		return fail_errno("cannot make a pipe");
	if (request->pin.count) {
		hand_over(&request->command, "monitor", monitor[1]);
		strings_append(&request->command, "-mon", "monitor,mode=control", "-S");
	}

	qemu = start(&request->command, messages[1]);
	close(monitor[1]);
	if (qemu > 0) {
		signal(SIGTERM, pass_signal_on);
		signal(SIGPIPE, SIG_IGN);
		if (request->pin.count && (status = pin_and_continue(monitor[0], &request->pin)))
			kill(qemu, SIGTERM);
	}
	forward_messages(messages[0]);

	/* Once QEMU is reaped, its number may become another process's. */
	signal(SIGTERM, SIG_DFL);
	if (qemu < 0 || waitpid(qemu, &ending, 0) < 0)
		return STATUS_FAILED;
	return status ?: process_status(ending);
}

int main(int argc, char **argv)
{
	static struct request request;

	program_invocation_short_name = "pvflush";
	argp_err_exit_status = STATUS_USAGE;
	if (argp_parse(&parser, argc, argv, 0, NULL, &request))
		return STATUS_USAGE;
	return add_shares(&request) ?: run(&request);
}
