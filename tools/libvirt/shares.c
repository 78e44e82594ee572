// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/shares.h"

#include <stdlib.h>

#include "tools/libvirt/listener.h"
#include "shared/lib/message.h"
#include "shared/lib/error.h"
#include "shared/lib/virtiofsd.h"

char *share_tag(size_t index)
{
	return format_text("share%zu", index);
}

int shares_serve(const struct request *request)
{
	for (size_t i = 0; i < request->shares.count; i++) {
		const char *directory = request->shares.items[i];
		char *tag = share_tag(i);
		struct sockaddr_un address;
		int listener = listener_open(&address, request->directory, tag);
		struct virtiofsd server;
		struct error error;

		free(tag);
		if (listener < 0)
			return STATUS_FAILED;
		if (virtiofsd_serve(&server, directory, listener, &error))
			return fail("share %s: %s", directory, error.message);
	}
	return STATUS_OK;
}
