// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest/init/modules.h"
#include "shared/lib/process.h"

struct command_relay {
	struct channel *channel;
	struct command *command;
	int status; /* -1 while the command runs */
	uint32_t input_size;
	uint32_t output_room;
	uint32_t errors_room;
	size_t input_start;
	size_t input_end;
	uint8_t input[CHANNEL_PAYLOAD_MAX];
};

static bool host_wants_power_off;

static void close_stream(int *fd)
{
	close(*fd);
	*fd = -1;
}

static void end_with(struct command_relay *relay, int status)
{
	if (relay->status >= 0)
		return;

	relay->status = status;
	/* All processes are killed, because a daemon would hold the command's pipes open for ever. */
	kill(-1, SIGKILL);
}

static void handle_signal(struct command_relay *relay, int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;

	/* BusyBox's halt, poweroff and reboot send these signals to init. */
	if (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2 || info.ssi_signo == SIGTERM)
		end_with(relay, 0);

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == relay->command->pid)
			end_with(relay, process_status(status));
}

static void handle_frame(struct command_relay *relay, const struct frame *frame)
{
	uint32_t number = frame_number(frame);
	struct winsize size = { .ws_row = number >> 16, .ws_col = (uint16_t)number };

	switch (frame->type) {
	case FRAME_INPUT:
		if (!frame->length)
			close_stream(&relay->command->input);
		memcpy(relay->input, frame->payload, frame->length);
		relay->input_start = 0;
		relay->input_end = frame->length;
		break;
	case FRAME_STDOUT_WRITTEN:
		relay->output_room += number;
		break;
	case FRAME_STDERR_WRITTEN:
		relay->errors_room += number;
		break;
	case FRAME_FILE:
		modules_receive(frame);
		break;
	case FRAME_SIGNAL:
		kill(relay->command->pid, (int)number);
		break;
	case FRAME_POWER_OFF:
		host_wants_power_off = true;
		end_with(relay, 128 + SIGKILL);
		break;
	case FRAME_WINDOW_SIZE:
		ioctl(relay->command->output, TIOCSWINSZ, &size);
		break;
	default:
		break;
	}
}

static void feed_input(struct command_relay *relay)
{
	ssize_t written = write(relay->command->input, relay->input + relay->input_start,
				relay->input_end - relay->input_start);

	if (written < 0) {
		if (errno != EAGAIN)
			close_stream(&relay->command->input);
		return;
	}

	relay->input_start += (size_t)written;
	if (relay->input_start == relay->input_end)
		channel_queue_number(relay->channel, FRAME_WANT_INPUT, relay->input_size);
}

static void forward_output(struct channel *channel, int *fd, uint32_t *room, enum frame_type type)
{
	static uint8_t data[CHANNEL_PAYLOAD_MAX];
	ssize_t count;

	if (!channel_has_room(channel))
		return;

	count = read(*fd, data, MIN(*room, sizeof(data)));
	if (count > 0) {
		channel_queue(channel, type, data, (size_t)count);
		*room -= (uint32_t)count;
	} else if (!count || errno != EAGAIN) {
		close_stream(fd);
	}
}

static void poll_channel(const struct channel *channel, struct pollfd fds[static 2])
{
	fds[0] = (struct pollfd){ channel->in_fd, POLLIN, 0 };
	fds[1] = (struct pollfd){ channel->queued ? channel->out_fd : -1, POLLOUT, 0 };
}

static void serve_channel(struct channel *channel, const struct pollfd ready[static 2])
{
	if (ready[1].revents & POLLOUT)
		channel_send(channel);
	if (ready[0].revents & POLLIN)
		channel_receive(channel);
}

static void relay_step(struct command_relay *relay, int signals)
{
	enum {
		SIGNALS,
		CHANNEL,
		CHANNEL_OUT,
		MODULES,
		INPUT,
		OUTPUT,
		ERRORS,
		COUNT
	};
	struct command *command = relay->command;
	struct channel *channel = relay->channel;
	bool room = channel_has_room(channel);
	bool has_input = relay->input_start < relay->input_end;
	struct pollfd fds[COUNT] = {
		[SIGNALS] = { signals, POLLIN, 0 },
		[MODULES] = { room ? modules_poll_fd() : -1, POLLIN, 0 },
		[INPUT] = { has_input ? command->input : -1, POLLOUT, 0 },
		[OUTPUT] = { room && relay->output_room ? command->output : -1, POLLIN, 0 },
		[ERRORS] = { room && relay->errors_room ? command->errors : -1, POLLIN, 0 },
	};
	struct frame frame;

	poll_channel(channel, &fds[CHANNEL]);
	poll(fds, COUNT, -1);
	if (fds[SIGNALS].revents)
		handle_signal(relay, signals);
	if (fds[MODULES].revents)
		modules_ask(channel);
	if (fds[INPUT].revents)
		feed_input(relay);
	if (fds[ERRORS].revents)
		forward_output(channel, &command->errors, &relay->errors_room, FRAME_STDERR);
	if (fds[OUTPUT].revents)
		forward_output(channel, &command->output, &relay->output_room, FRAME_STDOUT);

	serve_channel(channel, &fds[CHANNEL]);
	while (channel_peek(channel, &frame) > 0) {
		handle_frame(relay, &frame);
		channel_consume(channel, &frame);
	}
}

int relay_run(struct channel *channel, struct command *command, int signals, uint32_t input_size)
{
	struct command_relay relay = {
		.channel = channel,
		.command = command,
		.status = -1,
		.input_size = input_size,
		.output_room = CHANNEL_OUTPUT_WINDOW,
		.errors_room = CHANNEL_OUTPUT_WINDOW,
	};

	channel_queue(channel, FRAME_STARTED, NULL, 0);
	channel_queue_number(channel, FRAME_WANT_INPUT, input_size);
	while (!host_wants_power_off &&
	       (relay.status < 0 || command->output >= 0 || command->errors >= 0))
		relay_step(&relay, signals);
	return relay.status;
}

/* Sends what is queued, and drops the frames that arrive until one has @type. */
static void await_frame(struct channel *channel, enum frame_type type, struct frame *frame)
{
	for (;;) {
		struct pollfd ready[2];

		poll_channel(channel, ready);
		poll(ready, 2, -1);
		serve_channel(channel, ready);
		while (channel_peek(channel, frame) > 0) {
			if (frame->type == type)
				return;
			channel_consume(channel, frame);
		}
	}
}

void relay_set_clock(struct channel *channel)
{
	struct timespec theirs, ours;
	struct frame frame;

	channel_queue(channel, FRAME_WANT_TIME, NULL, 0);
	await_frame(channel, FRAME_TIME, &frame);
	memcpy(&theirs, frame.payload, sizeof(theirs));
	channel_consume(channel, &frame);

	/* The host's answer is a little old, so the guest's clock is only ever set forward. */
	clock_gettime(CLOCK_REALTIME, &ours);
	if (ours.tv_sec < theirs.tv_sec ||
	    (ours.tv_sec == theirs.tv_sec && ours.tv_nsec < theirs.tv_nsec))
		clock_settime(CLOCK_REALTIME, &theirs);
}

void relay_finish(struct channel *channel)
{
	struct frame frame;

	if (!host_wants_power_off)
		await_frame(channel, FRAME_POWER_OFF, &frame);
}
