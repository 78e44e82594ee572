// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/util/message.h"
#include "cli/util/signals.h"

enum {
	FROM_GUEST,
	TO_GUEST,
	INPUT,
	OUTPUT
};

void streams_init(struct streams *streams, const struct job *job, int from_guest, int to_guest)
{
	*streams = (struct streams){ .job = job, .status = -1, .guest_gone = from_guest < 0 };
	streams->channel.in_fd = from_guest;
	streams->channel.out_fd = to_guest;
	fcntl(from_guest, F_SETFL, O_NONBLOCK);
	fcntl(to_guest, F_SETFL, O_NONBLOCK);
}

void streams_close(struct streams *streams)
{
	close(streams->channel.in_fd);
	close(streams->channel.out_fd);
}

static bool has_frame(const struct streams *streams, struct frame *frame)
{
	return !streams->broken && channel_peek(&streams->channel, frame) > 0;
}

bool streams_drained(const struct streams *streams)
{
	struct frame frame;

	return streams->guest_gone && !has_frame(streams, &frame);
}

bool streams_send_signal(struct streams *streams, int signal_number)
{
	return streams->started && streams->status < 0 &&
	       channel_queue_number(&streams->channel, FRAME_SIGNAL, (uint32_t)signal_number);
}

void streams_send_window_size(struct streams *streams)
{
	struct winsize size;

	if (streams->started && streams->job->terminal && !ioctl(STDIN_FILENO, TIOCGWINSZ, &size))
		channel_queue_number(&streams->channel, FRAME_WINDOW_SIZE,
				     (uint32_t)size.ws_row << 16 | size.ws_col);
}

static int output_fd(const struct frame *frame)
{
	return frame->type == FRAME_STDERR ? STDERR_FILENO : STDOUT_FILENO;
}

void streams_prepare_poll(const struct streams *streams, struct pollfd fds[STREAMS_POLL_COUNT])
{
	const struct channel *channel = &streams->channel;
	bool wants_input = streams->input_wanted && channel_has_room(channel);
	struct frame frame;
	/* Only output that could not be written yet stays in the inbox. */
	bool stalled = has_frame(streams, &frame);
	bool listening = !stalled && !streams->guest_gone;

	fds[FROM_GUEST] = (struct pollfd){ listening ? channel->in_fd : -1, POLLIN, 0 };
	fds[TO_GUEST] = (struct pollfd){ channel->queued ? channel->out_fd : -1, POLLOUT, 0 };
	fds[INPUT] = (struct pollfd){ wants_input ? STDIN_FILENO : -1, POLLIN, 0 };
	fds[OUTPUT] = (struct pollfd){ stalled ? output_fd(&frame) : -1, POLLOUT, 0 };
}

static void forward_input(struct streams *streams)
{
	uint8_t data[CHANNEL_PAYLOAD_MAX];
	ssize_t count = read(STDIN_FILENO, data, MIN(streams->input_wanted, sizeof(data)));

	if (count < 0 && errno == EAGAIN)
		return;

	/* EIO is how a terminal turns a background job away. */
	if (count < 0 && errno != EIO && errno != EBADF) {
		notice_errno("cannot read the standard input");
		streams->broken = true;
	}
	channel_queue(&streams->channel, FRAME_INPUT, data, (size_t)MAX(count, 0));
	streams->input_wanted = 0;
}

/*
 * False while some of the frame remains. The descriptor is shared with other processes, so it
 * cannot be made non-blocking; but PIPE_BUF bytes fit whenever poll says that any do.
 */
static bool write_output(struct streams *streams, const struct frame *frame)
{
	struct pollfd output = { output_fd(frame), POLLOUT, 0 };

	while (streams->frame_written < frame->length) {
		ssize_t written;

		if (poll(&output, 1, 0) <= 0)
			return streams->hurried;

		written = write(output.fd, frame->payload + streams->frame_written,
				MIN(frame->length - streams->frame_written, PIPE_BUF));
		if (written >= 0) {
			streams->frame_written += (size_t)written;
		} else if (errno == EPIPE) {
			signals_request_stop(SIGPIPE);
			break;
		} else if (errno != EAGAIN) {
			notice_errno("cannot write the command's output");
			streams->broken = true;
			break;
		}
	}
	return true;
}

static void finish_with(struct streams *streams, int status)
{
	streams->status = status;
	streams->input_wanted = 0;
	channel_queue(&streams->channel, FRAME_POWER_OFF, NULL, 0);
}

/* False if the frame has to wait. */
static bool handle_frame(struct streams *streams, const struct frame *frame)
{
	const struct job *job = streams->job;

	switch (frame->type) {
	case FRAME_STARTED:
		streams->started = true;
		streams_send_window_size(streams);
		break;
	case FRAME_WANT_INPUT:
		if (job->take_output)
			channel_queue(&streams->channel, FRAME_INPUT, NULL, 0);
		else
			streams->input_wanted = frame_number(frame);
		break;
	case FRAME_STDOUT:
		if (!job->take_output)
			return write_output(streams, frame);
		job->take_output(job->context, (const char *)frame->payload, frame->length);
		break;
	case FRAME_STDERR:
		return write_output(streams, frame);
	case FRAME_EXIT:
		finish_with(streams, (uint8_t)frame_number(frame));
		break;
	case FRAME_SETUP_FAILED:
		finish_with(streams, fail("in the %s, %.*s", job->is_lab ? "lab" : "guest",
					  (int)frame->length, frame->payload));
		break;
	default:
		break;
	}
	return true;
}

void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_POLL_COUNT])
{
	struct channel *channel = &streams->channel;
	struct frame frame;

	if (fds[INPUT].revents)
		forward_input(streams);
	/* If the VMM has gone, its exit says why. */
	if (fds[TO_GUEST].revents && !channel_send(channel))
		channel->queued = 0;
	if (fds[FROM_GUEST].revents && !channel_receive(channel))
		streams->guest_gone = true;

	while (has_frame(streams, &frame) && handle_frame(streams, &frame)) {
		channel_consume(channel, &frame);
		streams->frame_written = 0;
	}

	if (!streams->broken && channel_peek(channel, &frame) < 0) {
		notice("something other than init wrote to the guest's ttyS1 or virtio console");
		streams->broken = true;
	}
	if (streams->broken)
		channel->received = 0;
}
