/* SPDX-License-Identifier: GPL-2.0-only */
/* libvirt would start virtiofsd only for root, so we start it. */
#ifndef TOOLS_LIBVIRT_SHARES_H
#define TOOLS_LIBVIRT_SHARES_H

#include "tools/libvirt/request.h"

/* What the guest mounts, and the socket's name in the request's directory. The caller frees it. */
char *share_tag(size_t index);

/* The servers end with this process. Returns an exit status. */
int shares_serve(const struct request *request);

#endif
