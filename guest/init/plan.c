// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/plan.h"

#include <argz.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/protocol/plan.h"

static int read_list(const char *path, char ***list)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *strings = NULL;
	struct stat file;
	size_t size;

	if (fd < 0 || fstat(fd, &file))
		return -1;

	size = (size_t)file.st_size;
	if (size)
		strings = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (strings == MAP_FAILED)
		return -1;

	*list = calloc(argz_count(strings, size) + 1, sizeof(**list));
	if (!*list)
		return -1;
	argz_extract(strings, size, *list);
	return 0;
}

int plan_read(struct plan *plan)
{
	if (read_list(GUEST_PLAN PLAN_CHANNEL, &plan->channel) ||
	    read_list(GUEST_PLAN PLAN_CHANNEL_MODULES, &plan->channel_modules) ||
	    read_list(GUEST_PLAN PLAN_MODULES, &plan->modules) ||
	    read_list(GUEST_PLAN PLAN_MODPROBE, &plan->modprobe) ||
	    read_list(GUEST_PLAN PLAN_ROOT, &plan->root) ||
	    read_list(GUEST_PLAN PLAN_SHARES, &plan->shares) ||
	    read_list(GUEST_PLAN PLAN_ALIASES, &plan->aliases) ||
	    read_list(GUEST_PLAN PLAN_FILE_LIMIT, &plan->file_limit) ||
	    read_list(GUEST_PLAN PLAN_DIRECTORY, &plan->directory) ||
	    read_list(GUEST_PLAN PLAN_WORKDIR, &plan->workdir) ||
	    read_list(GUEST_PLAN PLAN_ACCOUNTS, &plan->accounts) ||
	    read_list(GUEST_PLAN PLAN_USER, &plan->user) ||
	    read_list(GUEST_PLAN PLAN_ENVIRONMENT, &plan->environment) ||
	    read_list(GUEST_PLAN PLAN_TERMINAL, &plan->terminal) ||
	    read_list(GUEST_PLAN PLAN_START_CPUS, &plan->start_cpus))
		return -1;
	return read_list(GUEST_PLAN PLAN_COMMAND, &plan->command);
}
