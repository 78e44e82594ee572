// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/libvirt/namespace.h"
#include "tools/libvirt/shares.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"

/* Not TMPDIR: a socket's path has 107 bytes at most, and in the lab /tmp is a remote mount. */
#define DIRECTORY_TEMPLATE "/dev/shm/pvflush-XXXXXX"

/* Returns @child's status. A request to stop reaches it as @stop_signal. Orphans are reaped. */
static int wait_for(pid_t child, int stop_signal)
{
	static const int awaited[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(awaited); i++)
		sigaddset(&set, awaited[i]);

	for (;;) {
		int signal_number = sigwaitinfo(&set, NULL);
		int status;
		pid_t ended;

		if (signal_number > 0 && signal_number != SIGCHLD)
			kill(child, stop_signal);
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
			if (ended == child)
				return process_status(status);
	}
}

/* Nothing may be left to write into the directory while it is being removed. */
static void empty_namespace(void)
{
	if (getpid() != 1)
		return;
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
}

/* Asks for SIGTERM at the caller's death. The caller's answer shows that it was alive after that. */
static bool follow_caller(int link)
{
	char byte = 0;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	return write(link, &byte, 1) == 1 && read(link, &byte, 1) == 1;
}

static void remove_directory(const struct request *request)
{
	scratch_remove(checked(strdup(request->directory)));
}

/* Returns in the keeper and in the worker. */
static int keep(const struct request *request, int link, keeper_work *work)
{
	int status = follow_caller(link) ? STATUS_OK : STATUS_FAILED;

	if (!status && !request->connect)
		status = namespace_furnish();
	if (!status) {
		pid_t worker = fork();

		if (!worker) {
			prctl(PR_SET_PDEATHSIG, SIGTERM);
			return work(request);
		}
		/* Only a daemon's domain needs the worker's help to end. */
		status = worker < 0 ? fail_errno("cannot start a process") :
				      wait_for(worker, request->connect ? SIGTERM : SIGKILL);
	}
	empty_namespace();
	remove_directory(request);
	return status;
}

/* A keeper that gets no answer gives up. */
static void answer_keeper(const struct request *request, int link, pid_t keeper)
{
	char byte;

	if (read(link, &byte, 1) == 1 && (request->connect || !namespace_map_ids(keeper)))
		send(link, &byte, 1, 0);
	close(link);
}

/* As fork(), with a message on failure. Each side gets its end of a socket in *@link. */
static pid_t start_keeper(const struct request *request, int *link)
{
	int ends[2];
	pid_t keeper;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		notice_errno("cannot make a socket");
		return -1;
	}
	keeper = request->connect ? fork() : namespace_fork();
	if (keeper < 0)
		notice_errno("cannot start a process%s",
			     request->connect ? "" :
						" in a user namespace (--connect URI needs none)");
	*link = ends[!keeper];
	close(ends[!!keeper]);
	return keeper;
}

int keeper_run(struct request *request, keeper_work *work)
{
	static char directory[] = DIRECTORY_TEMPLATE;
	int status = STATUS_FAILED;
	sigset_t all;
	pid_t keeper;
	int link;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	request->directory = mkdtemp(directory);
	if (!request->directory)
		return fail_errno("cannot make " DIRECTORY_TEMPLATE);

	/* Outside the namespaces, where the servers would not see the files' true owners. */
	keeper = shares_serve(request) ? -1 : start_keeper(request, &link);
	if (!keeper)
		return keep(request, link, work);
	if (keeper > 0) {
		answer_keeper(request, link, keeper);
		status = wait_for(keeper, SIGTERM);
	}
	/* In case the keeper could not. */
	remove_directory(request);
	return status;
}
