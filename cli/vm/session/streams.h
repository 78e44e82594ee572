/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's end of the channel: our standard streams become the guest command's. */
#ifndef CLI_VM_SESSION_STREAMS_H
#define CLI_VM_SESSION_STREAMS_H

#include <poll.h>

#include "cli/vm/machine.h"
#include "shared/protocol/channel.h"

#define STREAMS_POLL_COUNT 5

/* Output on its way to our stdout or stderr. */
struct sink {
	int fd;
	enum frame_type acknowledgement;
	uint32_t unacknowledged; /* written, but the guest has not been told */
	size_t waiting;
	uint8_t data[CHANNEL_OUTPUT_WINDOW];
};

struct streams {
	const struct job *job;
	bool owns_terminal; /* we are in its foreground, and may change its modes */
	bool started; /* the command was started */
	int status; /* the command's, or -1 while it is not known */
	bool setup_failed; /* so the command never ran */
	bool broken; /* the VM has to be stopped */
	struct error *error; /* the cause of either */

	uint32_t input_wanted;
	bool guest_gone;
	const char *modules; /* the directory that the guest may ask for files of, or NULL */
	char *file; /* the one that is being sent, or NULL */
	size_t file_size, file_sent;
	struct sink output;
	struct sink errors;
	struct channel channel;
};

/* Takes over both descriptors. With -1 for them, there is nothing to relay. */
void streams_init(struct streams *streams, const struct job *job, int from_guest, int to_guest,
		  struct error *error);
void streams_close(struct streams *streams);

/* Neither waits, and memory stays flat however slow the other parties are. */
void streams_prepare_poll(const struct streams *streams, struct pollfd fds[STREAMS_POLL_COUNT]);
void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_POLL_COUNT]);

/* All that the guest sent has been passed on, and it will send no more. */
bool streams_drained(const struct streams *streams);

/* False if the command is not there to take it. */
bool streams_send_signal(struct streams *streams, int signal_number);
/* Has init kill the command, unmount the disks and power off. False likewise. */
bool streams_send_power_off(struct streams *streams);
void streams_send_window_size(struct streams *streams);

#endif
