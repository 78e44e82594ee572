// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-qemu runs QEMU, pins its vCPUs, starts the servers of its shares, and makes gdb's socket. */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/process.h"
#include "shared/lib/virtiofsd.h"
#include "shared/lib/vm_config.h"
#include "tools/qemu/debugger.h"

struct qemu_settings {
	struct vm_config vm; /* only the pins and the shares */
	struct debugger debugger;
};

static const struct option_row options[] = {
	{ "gdb", "SOCKET", "Serve gdb there, once QEMU is ready",
	  OPTION_TEXT(struct qemu_settings, debugger.path) },
	{ "gdb-wait", NULL, "Leave it to gdb to start the guest",
	  OPTION_FLAG(struct qemu_settings, debugger.holds_guest) },
	{ "gdb-of-guest", "SOCKET", "For the lab: pass on the --gdb of a QEMU inside it",
	  OPTION_TEXT(struct qemu_settings, debugger.path_of_guest) },
	{ 0 }
};

/* Lets QEMU inherit @socket, as the character device @id. */
static void hand_over(struct strings *command, const char *id, int socket)
{
	fcntl(socket, F_SETFD, 0);
	strings_add(command, "-chardev");
	strings_addf(command, "socket,id=%s,fd=%d", id, socket);
}

static int add_shares(struct strings *command, const struct vm_config *vm, struct error *error)
{
	for (size_t i = 0; i < vm->share_count; i++) {
		struct virtiofsd_tag tag = virtiofsd_tag(i);
		struct virtiofsd server;

		if (virtiofsd_start(&server, vm, i, error))
			return error_prefix(error, "share %s", vm->shares[i].path);
		hand_over(command, tag.text, server.socket);
		strings_add(command, "-device");
		strings_addf(command, "vhost-user-fs-pci,chardev=%s,tag=%s", tag.text, tag.text);
	}
	return 0;
}

/* Runs a QMP command, and returns its result or NULL. QEMU's greeting and events are skipped. */
static json_t *execute(FILE *monitor, const char *command)
{
	json_t *message, *result = NULL;
	bool answered = false;

	dprintf(fileno(monitor), "{\"execute\": \"%s\"}\n", command);
	while (!answered && (message = json_loadf(monitor, JSON_DISABLE_EOF_CHECK, NULL))) {
		result = json_incref(json_object_get(message, "return"));
		answered = result || json_object_get(message, "error");
		json_decref(message);
	}
	return result;
}

static int pin(const json_t *vcpu, const struct cpulist *hosts, struct error *error)
{
	size_t index = (size_t)json_integer_value(json_object_get(vcpu, "cpu-index"));
	pid_t thread = (pid_t)json_integer_value(json_object_get(vcpu, "thread-id"));
	uint32_t host = hosts->ids[index % hosts->count];
	cpu_set_t set[(UINT16_MAX + 1) / CPU_SETSIZE] = { 0 };

	CPU_SET_S(host, sizeof(set), set);
	if (sched_setaffinity(thread, sizeof(set), set))
		return error_errno(error, "cannot bind vCPU %zu to the host's CPU %u", index, host);
	return 0;
}

/* Pins the vCPUs of a QEMU that waits under -S, and lets it run. Closes the QMP socket @monitor. */
static int prepare_and_continue(int monitor, const struct qemu_settings *settings,
				struct error *error)
{
	const struct cpulist *hosts = &settings->vm.pin;
	FILE *stream = checked(fdopen(monitor, "r"));
	json_t *vcpus;
	int result;

	json_decref(execute(stream, "qmp_capabilities"));
	vcpus = execute(stream, "query-cpus-fast");
	result = vcpus ? 0 : error_set(error, "QEMU did not start");
	for (size_t i = 0; !result && hosts->count && i < json_array_size(vcpus); i++)
		result = pin(json_array_get(vcpus, i), hosts, error);
	if (!result && !settings->debugger.holds_guest)
		json_decref(execute(stream, "cont"));
	/* gdb's socket appears last, because "cont" would resume a guest that gdb had already stopped. */
	result = result ?: debugger_announce(&settings->debugger, error);
	json_decref(vcpus);
	fclose(stream);
	return result;
}

/*
 * Our stderr is also the stderr of the guest's command, so two of QEMU's messages are dropped: that
 * vCPUs outnumber the host's CPUs, which scaling tests intend, and that QEMU got our signal.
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

static pid_t start(const struct strings *command, int messages, struct error *error)
{
	int own = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	pid_t pid;

	dup2(messages, STDERR_FILENO);
	pid = process_start(command, STDIN_FILENO, STDOUT_FILENO, error);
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

static void mask_sigterm(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigprocmask(how, &set, NULL);
}

static int run(struct strings *command, const struct qemu_settings *settings, struct error *error)
{
	bool starts_paused = settings->vm.pin.count || settings->debugger.path;
	int monitor[2], messages[2];
	int result = 0, ending;

	if (pipe2(messages, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, monitor))
		return error_errno(error, "cannot make a pipe");
	if (starts_paused) {
		hand_over(command, "monitor", monitor[1]);
		strings_append(command, "-qmp", "chardev:monitor", "-S");
	}

	qemu = start(command, messages[1], error);
	if (qemu < 0)
		return -1;
	close(monitor[1]);
	signal(SIGTERM, pass_signal_on);
	mask_sigterm(SIG_UNBLOCK);
	signal(SIGPIPE, SIG_IGN);
	if (starts_paused && (result = prepare_and_continue(monitor[0], settings, error)))
		kill(qemu, SIGTERM);
	forward_messages(messages[0]);

	/* Once QEMU is reaped, its process id may become another process's. */
	signal(SIGTERM, SIG_DFL);
	if (waitpid(qemu, &ending, 0) < 0)
		return error_errno(error, "cannot wait for QEMU");
	return result || !ending ? result : error_silent(error, process_status(ending));
}

int main(int argc, char **argv)
{
	static struct strings command;
	static struct qemu_settings settings;
	const struct syntax syntax = {
		.usage = "-- QEMU [ARG...]",
		.help = "Run QEMU with pinned vCPUs, shared directories and a debugger. Usually started by \"pvflush run --vmm qemu\".",
		.groups = OPTION_GROUPS({ NULL, vm_options, &settings.vm, "pin share" },
					{ NULL, options, &settings, NULL }),
		.words = &command,
	};
	struct error error;
	bool failed;

	program_invocation_short_name = "pvflush";
	/* SIGTERM is blocked until QEMU runs. It would otherwise end us, and leave gdb's socket behind. */
	mask_sigterm(SIG_BLOCK);
	failed = options_parse(&syntax, argc, argv, &error) ||
		 (!command.count && error_usage(&error, "QEMU's command line is missing")) ||
		 debugger_open(&settings.debugger, &command, &error) ||
		 add_shares(&command, &settings.vm, &error) || run(&command, &settings, &error);
	debugger_close(&settings.debugger);
	return failed ? error_report(&error) : STATUS_OK;
}
