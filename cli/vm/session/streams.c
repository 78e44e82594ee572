// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/session/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "cli/vm/guest/modules.h"
#include "shared/lib/signals.h"

enum {
	FROM_GUEST,
	TO_GUEST,
	INPUT,
	OUTPUT,
	ERRORS
};

void streams_init(struct streams *streams, const struct job *job, int from_guest, int to_guest,
		  struct error *error)
{
	*streams = (struct streams){
		.job = job, .error = error, .status = -1, .guest_gone = from_guest < 0
	};
	streams->output.fd = STDOUT_FILENO;
	streams->output.acknowledgement = FRAME_STDOUT_WRITTEN;
	streams->errors.fd = STDERR_FILENO;
	streams->errors.acknowledgement = FRAME_STDERR_WRITTEN;
	streams->channel.in_fd = from_guest;
	streams->channel.out_fd = to_guest;
	fcntl(from_guest, F_SETFL, O_NONBLOCK);
	fcntl(to_guest, F_SETFL, O_NONBLOCK);
}

void streams_close(struct streams *streams)
{
	close(streams->channel.in_fd);
	close(streams->channel.out_fd);
	free(streams->file);
}

bool streams_drained(const struct streams *streams)
{
	return streams->guest_gone && !streams->output.waiting && !streams->errors.waiting;
}

bool streams_send_signal(struct streams *streams, int signal_number)
{
	return streams->started && streams->status < 0 &&
	       channel_queue_number(&streams->channel, FRAME_SIGNAL, (uint32_t)signal_number);
}

bool streams_send_power_off(struct streams *streams)
{
	return streams->started && streams->status < 0 &&
	       channel_queue(&streams->channel, FRAME_POWER_OFF, NULL, 0);
}

void streams_send_window_size(struct streams *streams)
{
	struct winsize size;

	if (streams->started && streams->job->terminal && !ioctl(STDIN_FILENO, TIOCGWINSZ, &size))
		channel_queue_number(&streams->channel, FRAME_WINDOW_SIZE,
				     (uint32_t)size.ws_row << 16 | size.ws_col);
}

static struct pollfd poll_sink(const struct sink *sink)
{
	return (struct pollfd){ sink->waiting ? sink->fd : -1, POLLOUT, 0 };
}

void streams_prepare_poll(const struct streams *streams, struct pollfd fds[STREAMS_POLL_COUNT])
{
	const struct channel *channel = &streams->channel;
	bool wants_input = streams->input_wanted && channel_has_room(channel);

	fds[FROM_GUEST] = (struct pollfd){ streams->guest_gone ? -1 : channel->in_fd, POLLIN, 0 };
	fds[TO_GUEST] = (struct pollfd){ channel->queued ? channel->out_fd : -1, POLLOUT, 0 };
	fds[INPUT] = (struct pollfd){ wants_input ? STDIN_FILENO : -1, POLLIN, 0 };
	fds[OUTPUT] = poll_sink(&streams->output);
	fds[ERRORS] = poll_sink(&streams->errors);
}

static void forward_input(struct streams *streams)
{
	uint8_t data[CHANNEL_PAYLOAD_MAX];
	ssize_t count = read(STDIN_FILENO, data, MIN(streams->input_wanted, sizeof(data)));

	if (count < 0 && errno == EAGAIN)
		return;

	/* A background job gets EIO from its terminal. That, like a closed stdin, just ends the input. */
	if (count < 0 && errno != EIO && errno != EBADF) {
		error_errno(streams->error, "cannot read the standard input");
		streams->broken = true;
	}
	channel_queue(&streams->channel, FRAME_INPUT, data, (size_t)MAX(count, 0));
	streams->input_wanted = 0;
}

static void acknowledge(struct streams *streams, struct sink *sink, size_t size)
{
	sink->unacknowledged += (uint32_t)size;
	if (sink->unacknowledged < CHANNEL_PAYLOAD_MAX)
		return;

	channel_queue_number(&streams->channel, sink->acknowledgement, sink->unacknowledged);
	sink->unacknowledged = 0;
}

/* The guest's terminal has processed this output, so ours must not: a line feed may mean "down". */
static ssize_t write_unchanged(const struct streams *streams, int fd, const void *data, size_t size)
{
	struct termios saved, plain;
	ssize_t count;
	int cause;

	if (!streams->owns_terminal || tcgetattr(fd, &saved))
		return write(fd, data, size);

	plain = saved;
	plain.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(fd, TCSANOW, &plain);
	count = write(fd, data, size);
	cause = errno;
	tcsetattr(fd, TCSANOW, &saved);
	errno = cause;
	return count;
}

/*
 * The descriptor is shared with other processes, so it cannot be made non-blocking; but PIPE_BUF
 * bytes fit whenever poll says that any do.
 */
static void drain_sink(struct streams *streams, struct sink *sink)
{
	struct pollfd ready = poll_sink(sink);
	ssize_t count = 0;
	size_t written = 0;

	while (count >= 0 && written < sink->waiting && poll(&ready, 1, 0) > 0) {
		count = write_unchanged(streams, sink->fd, sink->data + written,
					MIN(sink->waiting - written, PIPE_BUF));
		written += (size_t)MAX(count, 0);
	}

	if (count < 0 && errno != EAGAIN) {
		if (errno == EPIPE)
			signals_request_stop(SIGPIPE);
		else
			error_errno(streams->error, "cannot write the command's output");
		streams->broken = true;
		written = sink->waiting;
	}
	sink->waiting -= written;
	memmove(sink->data, sink->data + written, sink->waiting);
	acknowledge(streams, sink, written);
}

/* False if the guest has overrun the window. */
static bool fill_sink(struct streams *streams, struct sink *sink, const struct frame *frame)
{
	if (frame->length > sizeof(sink->data) - sink->waiting)
		return false;

	memcpy(sink->data + sink->waiting, frame->payload, frame->length);
	sink->waiting += frame->length;
	/* Writing at once makes the two streams keep their order on a terminal. */
	drain_sink(streams, sink);
	return true;
}

static void finish_with(struct streams *streams, int status)
{
	streams->status = status;
	streams->input_wanted = 0;
	channel_queue(&streams->channel, FRAME_POWER_OFF, NULL, 0);
}

/* A file that cannot be read arrives empty, and modprobe fails on that. */
static void open_file(struct streams *streams, const struct frame *frame)
{
	char *name = checked(strndup((const char *)frame->payload, frame->length));
	struct error cause;

	streams->file = modules_read(streams->modules, name, &streams->file_size, &cause);
	if (!streams->file) {
		if (!notice_would_block(0))
			notice("%s", cause.message);
		streams->file = checked(strdup(""));
		streams->file_size = 0;
	}
	streams->file_sent = 0;
	free(name);
}

static void send_file(struct streams *streams)
{
	while (streams->file && channel_has_room(&streams->channel)) {
		size_t size = MIN(streams->file_size - streams->file_sent, CHANNEL_PAYLOAD_MAX);

		channel_queue(&streams->channel, FRAME_FILE, streams->file + streams->file_sent,
			      size);
		streams->file_sent += size;
		if (!size) {
			free(streams->file);
			streams->file = NULL;
		}
	}
}

/* Returns false if @frame breaks the protocol. */
static bool handle_frame(struct streams *streams, const struct frame *frame)
{
	const struct job *job = streams->job;
	struct timespec now;

	switch (frame->type) {
	case FRAME_WANT_TIME:
		clock_gettime(CLOCK_REALTIME, &now);
		channel_queue(&streams->channel, FRAME_TIME, &now, sizeof(now));
		break;
	case FRAME_CPUS_STARTED:
		if (!streams->started && !notice_would_block(0))
			notice("%u of %u vCPUs have started", frame_number(frame) >> 16,
			       frame_number(frame) & UINT16_MAX);
		break;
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
			return fill_sink(streams, &streams->output, frame);
		job->take_output(job->context, (const char *)frame->payload, frame->length);
		acknowledge(streams, &streams->output, frame->length);
		break;
	case FRAME_STDERR:
		return fill_sink(streams, &streams->errors, frame);
	case FRAME_WANT_FILE:
		if (!streams->modules || streams->file)
			return false;
		open_file(streams, frame);
		break;
	case FRAME_EXIT:
		finish_with(streams, (uint8_t)frame_number(frame));
		break;
	case FRAME_SETUP_FAILED:
		error_set(streams->error, "in the %s, %.*s", job->is_lab ? "lab" : "guest",
			  (int)frame->length, frame->payload);
		streams->setup_failed = true;
		finish_with(streams, STATUS_FAILED);
		break;
	default:
		break;
	}
	return true;
}

static void handle_frames(struct streams *streams)
{
	struct channel *channel = &streams->channel;
	struct frame frame;
	int found;

	while (!streams->broken && (found = channel_peek(channel, &frame))) {
		if (found > 0 && handle_frame(streams, &frame)) {
			channel_consume(channel, &frame);
		} else {
			error_set(
				streams->error,
				"something other than init wrote to the guest's ttyS1 or virtio port");
			streams->broken = true;
		}
	}
	/* Reading goes on, so that the VMM is not held up while it ends. */
	if (streams->broken)
		channel->received = 0;
}

void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_POLL_COUNT])
{
	struct channel *channel = &streams->channel;

	if (fds[INPUT].revents)
		forward_input(streams);
	if (fds[OUTPUT].revents)
		drain_sink(streams, &streams->output);
	if (fds[ERRORS].revents)
		drain_sink(streams, &streams->errors);

	/* A failure to send means that the VMM has gone, and its exit status will say why. */
	if (fds[TO_GUEST].revents && !channel_send(channel))
		channel->queued = 0;
	if (fds[FROM_GUEST].revents && !channel_receive(channel))
		streams->guest_gone = true;
	handle_frames(streams);
	send_file(streams);
}
