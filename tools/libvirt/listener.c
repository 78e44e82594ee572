// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/listener.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/lib/message.h"

int listener_open(struct sockaddr_un *address, const char *directory, const char *name)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	address->sun_family = AF_UNIX;
	snprintf(address->sun_path, sizeof(address->sun_path), "%s/%s", directory, name);
	if (fd >= 0 && !bind(fd, (struct sockaddr *)address, sizeof(*address)) && !listen(fd, 1))
		return fd;

	notice_errno("cannot listen on %s", address->sun_path);
	close(fd);
	return -1;
}
