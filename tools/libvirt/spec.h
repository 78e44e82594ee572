/* SPDX-License-Identifier: GPL-2.0-only */
/* What pvflush-libvirt is asked to run, and the steps that it takes, from the outside in. */
#ifndef TOOLS_LIBVIRT_REQUEST_H
#define TOOLS_LIBVIRT_REQUEST_H

#include "shared/lib/vm_config.h"

/* QEMU connects to these in the request's directory. A share's socket is named after its tag. */
#define CONSOLE_SOCKET "console"
#define CHANNEL_SOCKET "channel"

struct request {
	const char *xml;
	const char *connect; /* NULL for the embedded driver */
	struct vm_config vm; /* only the channel, the console and the shares */

	const char *directory; /* private and short-lived */
	const char *name; /* the domain's */
};

/* Makes the directory and calls domain_run() two processes down. It returns in all three. */
int keeper_run(struct request *request, struct error *error);

/*
 * Runs the domain until it ends or SIGTERM arrives, and returns once it is gone. All signals must
 * be blocked. It leaves threads behind, so the process has to exit next.
 */
int domain_run(const struct request *request, struct error *error);

/* The request's XML with the name and the sockets added, for the caller to free. */
char *definition_complete(const struct request *request, bool is_system_daemon,
			  struct error *error);

#endif
