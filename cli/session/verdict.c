// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session/verdict.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/lib/message.h"
#include "shared/lib/signals.h"

/* Enough for an oops and the panic that follows it. */
#define TAIL_BYTES 8192

/* The end of the console, from the start of a line, with nothing that a terminal would act on. */
static const char *read_console_tail(const char *path, char tail[static TAIL_BYTES + 1])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t start = MAX(lseek(fd, 0, SEEK_END) - TAIL_BYTES, 0);
	ssize_t count = pread(fd, tail, TAIL_BYTES, start);
	size_t kept = 0;

	close(fd);
	for (ssize_t i = 0; i < count; i++)
		if (isprint((unsigned char)tail[i]) || tail[i] == '\n')
			tail[kept++] = tail[i];
	tail[kept] = '\0';
	return start && strchr(tail, '\n') ? strchr(tail, '\n') + 1 : tail;
}

static int explain(int status, const char *cause, const char *tail)
{
	notice("%s%s", cause, *tail ? "; the kernel's last lines:" : "");
	fprintf(stderr, "%s%s", tail, *tail && tail[strlen(tail) - 1] != '\n' ? "\n" : "");
	return status;
}

static int explain_timeout(const struct machine *machine, bool booting, const char *tail)
{
	/* The guest's output may have filled a stalled stderr, and the limit has to hold even so. */
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, 1000) <= 0)
		return STATUS_TIMEOUT;

	notice("timed out after %g s", machine->timeout);
	return booting ? explain(STATUS_TIMEOUT, "the guest was still booting", tail) :
			 STATUS_TIMEOUT;
}

int verdict(const struct machine *machine, const struct boot *boot, const struct outcome *outcome)
{
	char buffer[TAIL_BYTES + 1];
	const char *tail = read_console_tail(boot->console, buffer);
	int process = outcome->process_status;

	if (signals_stop_request())
		return 128 + signals_stop_request();
	if (outcome->timed_out)
		return explain_timeout(machine, !outcome->command_started && boot->channel, tail);
	if (outcome->broken)
		return STATUS_FAILED;

	if (process > 128)
		return fail("the VMM was ended by a signal: %s", strsignal(process - 128));
	/* It has said why. */
	if (process)
		return process == STATUS_USAGE ? STATUS_USAGE : STATUS_FAILED;

	if (outcome->command_status >= 0)
		return outcome->command_status;
	/* Our VMM has judged that, and can tell the kernel's words from a program's. */
	if (machine->launcher != &launcher_builtin && strstr(tail, "Kernel panic - not syncing"))
		return explain(STATUS_FAILED, "the guest's kernel panicked", tail);
	if (boot->channel != CHANNEL_NONE && !outcome->command_started)
		return explain(STATUS_FAILED, "the guest ended before its command started", tail);
	if (boot->is_lab)
		return explain(STATUS_FAILED, "the lab ended before its command did", tail);
	/* QEMU ends alike after a reboot and a triple fault. Linux announces the former. */
	if (machine->launcher != &launcher_builtin && !strstr(tail, "reboot: "))
		return explain(STATUS_FAILED, "the guest crashed", tail);
	/* The guest chose to power off, reboot or halt. */
	return STATUS_OK;
}
