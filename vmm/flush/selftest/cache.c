// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/selftest/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is one line: the key, then the counts of reads and of stale reads. */
struct entry {
	char path[PATH_MAX];
	char key[128];
};

static bool locate(struct entry *entry, const struct flush_host *host,
		   const struct flush_engine *engine)
{
	const char *base = getenv("XDG_CACHE_HOME"), *below = "";
	char boot_id[64];

	if (!base || base[0] != '/') {
		base = getenv("HOME");
		below = "/.cache";
	}
	if (!base || !host_read_line("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id)))
		return false;
	snprintf(entry->key, sizeof(entry->key), "%s %s %s ", boot_id,
		 host_paging_name(host->paging), PACKAGE_VERSION);
	return snprintf(entry->path, sizeof(entry->path), "%s%s/pvflush/selftest-%s", base, below,
			engine->name) < (int)sizeof(entry->path);
}

bool selftest_cache_load(const struct flush_host *host, const struct flush_engine *engine,
			 struct selftest_result *result)
{
	struct entry entry;
	char line[256], *stale, *end;

	if (!locate(&entry, host, engine) || !host_read_line(entry.path, line, sizeof(line)) ||
	    strncmp(line, entry.key, strlen(entry.key)) != 0)
		return false;
	result->reads = (uint32_t)strtoul(line + strlen(entry.key), &stale, 10);
	result->stale = (uint32_t)strtoul(stale, &end, 10);
	return result->reads && end != stale && !*end;
}

static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

/* By renaming, so that VMs that start together never read half a line. */
void selftest_cache_store(const struct flush_host *host, const struct flush_engine *engine,
			  const struct selftest_result *result)
{
	struct entry entry;
	char temporary[sizeof(entry.path) + 8];
	bool written;
	int fd;

	if (!locate(&entry, host, engine))
		return;
	make_parents(entry.path);
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", entry.path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return;
	written = dprintf(fd, "%s%u %u\n", entry.key, result->reads, result->stale) > 0;
	if (close(fd) || !written || rename(temporary, entry.path))
		unlink(temporary);
}
