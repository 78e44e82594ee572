/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LIBVIRT_DOMAIN_H
#define TOOLS_LIBVIRT_DOMAIN_H

#include "tools/libvirt/request.h"

/*
 * Runs the domain until it ends or SIGTERM arrives, and returns an exit status once it is gone. All
 * signals must be blocked. It leaves threads behind, so the process has to exit next.
 */
int domain_run(const struct request *request);

#endif
