// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/cpus.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "shared/lib/clock.h"

#define PROGRESS_SECONDS 15

static int open_online_file(unsigned int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
	return open(path, O_WRONLY | O_CLOEXEC);
}

/* CPU 0 has no "online" file, so the count starts at 1. */
static unsigned int count_cpus(void)
{
	unsigned int count = 1;

	for (int fd; (fd = open_online_file(count)) >= 0; count++)
		close(fd);
	return count;
}

int cpus_start(struct channel *channel, struct error *error)
{
	double next_report = clock_seconds() + PROGRESS_SECONDS;
	unsigned int count = count_cpus();

	for (unsigned int cpu = 1; cpu < count; cpu++) {
		int fd = open_online_file(cpu);
		int failed =
			write(fd, "1", 1) == 1 ? 0 : error_errno(error, "cannot start CPU %u", cpu);

		close(fd);
		if (failed)
			return failed;
		if (channel && clock_seconds() >= next_report) {
			channel_queue_number(channel, FRAME_CPUS_STARTED, (cpu + 1) << 16 | count);
			channel_send(channel);
			next_report = clock_seconds() + PROGRESS_SECONDS;
		}
	}
	return 0;
}
