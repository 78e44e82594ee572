// SPDX-License-Identifier: GPL-2.0-only
/* Process 1 of a guest: runs one command for the host, and powers off. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "guest/init/disks.h"
#include "guest/init/relay.h"
#include "guest/init/system.h"
#include "shared/protocol/plan.h"

/* Each byte through a UART costs a VM exit, so init asks for little input ahead of the command. */
#define SERIAL_INPUT_SIZE 1024

static int run_command(struct channel *channel, const struct plan *plan, struct error *error)
{
	bool serial = strstr(plan->channel[0], "ttyS");
	struct command command;
	sigset_t all;
	int signals;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* modules.c reads SIGRTMIN from a descriptor of its own. */
	sigdelset(&all, SIGRTMIN);
	signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

	/* At real-time priority, init sends output on before the command can go on to crash the guest. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
			   &(struct sched_param){ .sched_priority = 1 });

	relay_set_clock(channel);
	if (signals < 0 || command_start(&command, plan))
		return error_errno(error, "cannot start the command");

	status = relay_run(channel, &command, signals,
			   serial ? SERIAL_INPUT_SIZE : CHANNEL_PAYLOAD_MAX);
	disks_finish();
	channel_queue_number(channel, FRAME_EXIT, (uint32_t)status);
	return 0;
}

/* For a VM that was started by hand, with no pvflush on the host to serve a channel. */
static int run_on_console(const struct plan *plan, struct error *error)
{
	int status;

	if (system_prepare(plan, NULL, error))
		return -1;
	status = command_run_on_console(plan);
	if (status < 0)
		return error_errno(error, "cannot start the command");
	if (status)
		notice("the command ended with status %d", status);

	kill(-1, SIGKILL);
	disks_finish();
	tcdrain(STDERR_FILENO);
	return reboot(RB_POWER_OFF);
}

static int open_channel(struct channel *channel, struct plan *plan, struct error *error)
{
	if (getpid() != 1)
		return error_usage(error, "pvflush-init runs only as process 1 of a guest");
	if (plan_read(plan))
		return error_errno(
			error, "the initramfs did not arrive whole; the guest needs more memory");
	return system_open_channel(channel, plan, error);
}

/* Until the channel is open, a failure goes to the console, and the kernel panics on our exit. */
int main(void)
{
	static struct channel channel;
	static struct plan plan;
	struct error error;

	program_invocation_short_name = "pvflush";
	if (open_channel(&channel, &plan, &error))
		return error_report(&error);
	if (!strcmp(plan.channel[0], GUEST_CONSOLE))
		return run_on_console(&plan, &error) ? error_report(&error) : 0;
	if (system_prepare(&plan, &channel, &error) || run_command(&channel, &plan, &error))
		channel_queue(&channel, FRAME_SETUP_FAILED, error.message, strlen(error.message));

	relay_finish(&channel);
	return reboot(RB_POWER_OFF);
}
