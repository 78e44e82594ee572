/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host's end of the channel. It joins our standard streams to those of the guest's command, and
 * answers init's requests for the time and for modules. No call blocks, and memory use is bounded
 * however slow the guest or our reader is. A guest that breaks the protocol sets @broken.
 */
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
	bool owns_terminal; /* we are the terminal's foreground job, and may change its modes */
	bool started; /* the command was started */
	int status; /* the command's, or -1 while it is not known */
	bool setup_failed; /* init could not start the command */
	bool broken; /* the VM has to be stopped */
	struct error *error; /* the cause of @setup_failed or @broken */

	uint32_t input_wanted;
	bool guest_gone;
	const char *modules; /* the directory of the modules that the guest may ask for, or NULL */
	char *file; /* the contents of the module that is being sent, or NULL */
	size_t file_size, file_sent;
	struct sink output;
	struct sink errors;
	struct channel channel;
};

/* Takes over both descriptors. With -1 for them, there is nothing to relay. */
void streams_init(struct streams *streams, const struct job *job, int from_guest, int to_guest,
		  struct error *error);
void streams_close(struct streams *streams);

/* The caller polls the descriptors that the first fills in, and passes the result to the second. */
void streams_prepare_poll(const struct streams *streams, struct pollfd fds[STREAMS_POLL_COUNT]);
void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_POLL_COUNT]);

/* Whether all that the guest sent has been passed on, and it will send no more. */
bool streams_drained(const struct streams *streams);

/* Sends a signal to the command. Returns false if the command is not running. */
bool streams_send_signal(struct streams *streams, int signal_number);
/* Has init kill the command, unmount the disks and power off. False if the command is not running. */
bool streams_send_power_off(struct streams *streams);
void streams_send_window_size(struct streams *streams);

#endif
