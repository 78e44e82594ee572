/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The domain that pvflush-libvirt is to run, and the three steps of running it. keeper_run() sets up
 * the processes and calls domain_run(), which starts the XML that definition_complete() returns.
 */
#ifndef TOOLS_LIBVIRT_SPEC_H
#define TOOLS_LIBVIRT_SPEC_H

#include "shared/lib/vm_config.h"

/* QEMU connects to these in @directory below. A share's socket is named after its tag. */
#define CONSOLE_SOCKET "console"
#define CHANNEL_SOCKET "channel"

struct domain_spec {
	const char *xml;
	const char *connect; /* NULL for the embedded driver */
	struct vm_config vm; /* only the channel, the console and the shares */

	/* keeper_run() sets these. */
	const char *directory; /* private, and removed when the domain ends */
	const char *name; /* the domain's */
};

/* Makes the directory, and calls domain_run() in a grandchild. Returns in all three processes. */
int keeper_run(struct domain_spec *spec, struct error *error);

/*
 * Runs the domain until it ends or SIGTERM arrives, and returns once it is gone. All signals must
 * be blocked. It leaves threads behind, so the process has to exit next.
 */
int domain_run(const struct domain_spec *spec, struct error *error);

/* Returns @spec's XML with the name and the sockets added, for the caller to free. */
char *definition_complete(const struct domain_spec *spec, bool is_system_daemon,
			  struct error *error);

#endif
