// SPDX-License-Identifier: GPL-2.0-only
/* Process 1 of a guest: runs one command for the host, and powers off. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "guest/init/relay.h"
#include "guest/init/system.h"

/* A UART costs an exit a byte, so little is fetched that the command may never read. */
#define SERIAL_INPUT_SIZE 1024

static void report_failure(struct channel *channel, const char *text)
{
	channel_queue(channel, FRAME_SETUP_FAILED, text, strlen(text));
}

static void run_command(struct channel *channel, const struct plan *plan)
{
	bool serial = strstr(plan->channel[0], "ttyS");
	struct command command;
	sigset_t all;
	int signals;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* That one is for modules.c. */
	sigdelset(&all, SIGRTMIN);
	signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

	/* Output should reach the host before the command's next step, which may be a crash. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
			   &(struct sched_param){ .sched_priority = 1 });

	if (signals < 0 || command_start(&command, plan)) {
		report_failure(channel, strerror(errno));
		return;
	}

	status = relay_run(channel, &command, signals,
			   serial ? SERIAL_INPUT_SIZE : CHANNEL_PAYLOAD_MAX);
	sync();
	channel_queue_number(channel, FRAME_EXIT, (uint32_t)status);
}

/* Until the channel is open, a failure goes to the console, and the kernel panics on our exit. */
int main(void)
{
	static struct channel channel;
	static struct plan plan;

	if (getpid() != 1) {
		fputs("pvflush-init runs only as process 1 of a guest\n", stderr);
		return 2;
	}
	if (plan_read(&plan)) {
		perror("pvflush: the initramfs did not arrive whole; the guest needs more memory");
		return 1;
	}

	channel.in_fd = system_open_channel(&plan);
	channel.out_fd = channel.in_fd;
	if (channel.in_fd < 0) {
		fprintf(stderr, "pvflush: %s\n", system_failure());
		return 1;
	}

	if (system_prepare(&plan))
		report_failure(&channel, system_failure());
	else
		run_command(&channel, &plan);

	relay_finish(&channel);
	return reboot(RB_POWER_OFF);
}
