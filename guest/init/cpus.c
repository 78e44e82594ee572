// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* CPU 0 has no such file, and neither has the one after the last. */
int cpus_start(struct error *error)
{
	for (unsigned int cpu = 1;; cpu++) {
		char path[64];
		int result;
		int fd;

		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
		fd = open(path, O_WRONLY | O_CLOEXEC);
		if (fd < 0 && errno == ENOENT)
			return 0;
		result = fd >= 0 && write(fd, "1", 1) == 1 ?
				 0 :
				 error_errno(error, "cannot start CPU %u", cpu);
		close(fd);
		if (result)
			return result;
	}
}
