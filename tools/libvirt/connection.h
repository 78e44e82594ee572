/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LIBVIRT_CONNECTION_H
#define TOOLS_LIBVIRT_CONNECTION_H

#include <libvirt/libvirt.h>
#include <stdbool.h>

#include "tools/libvirt/request.h"

/* Also starts the thread on which libvirt's callbacks run. NULL after a message. */
virConnectPtr connection_open(const struct request *request);

/* Whether the other end is the host's privileged daemon. */
bool connection_is_system(virConnectPtr connection);

#endif
