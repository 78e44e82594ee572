/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LIBVIRT_DEFINITION_H
#define TOOLS_LIBVIRT_DEFINITION_H

#include <stdbool.h>

#include "tools/libvirt/request.h"

/* What only this process knows about a domain. */
struct additions {
	const char *name;
	const char *console_socket;
	const char *channel_socket;
	bool run_as_caller;
};

/* The request's XML with @additions, for the caller to free; NULL after a message. */
char *definition_complete(const struct request *request, const struct additions *additions);

#endif
