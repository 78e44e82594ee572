/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LIBVIRT_REQUEST_H
#define TOOLS_LIBVIRT_REQUEST_H

#include "shared/lib/strings.h"

struct request {
	const char *xml;
	const char *connect; /* NULL for the embedded driver */
	const char *channel; /* "serial", "virtio", or NULL for the console on stdin and stdout */
	const char *console; /* a file, or NULL */
	struct strings shares;

	/* Private and short-lived. It holds our sockets, and its last part names the domain. */
	const char *directory;
};

#endif
