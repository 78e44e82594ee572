// SPDX-License-Identifier: GPL-2.0-only
/* An engine's file has one line: the key, the count of reads, and the count of stale reads. */
#include "vmm/flush/selftest/cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "shared/lib/file.h"
#include "shared/lib/output.h"
#include "shared/lib/strings.h"

/* The engine's file, and all that its result depends on. */
struct cache_entry {
	char *path;
	char *key;
};

/* False if there is no cache directory, or this boot cannot be told from the next. */
static bool find_entry(struct cache_entry *entry, const struct flush_engine *engine,
		       const struct flush_host *host)
{
	const char *base = getenv("XDG_CACHE_HOME"), *below = "";
	char *boot_id;

	if (!base || base[0] != '/') {
		base = getenv("HOME");
		below = "/.cache";
	}
	boot_id = base ? read_first_line("/proc/sys/kernel/random/boot_id") : NULL;
	if (!boot_id)
		return false;
	entry->path = format_text("%s%s/pvflush/selftest-%s", base, below, engine->name);
	entry->key = format_text("%s %s %s %s ", boot_id, host_paging_name(host->paging),
				 selftest_can_move() ? "moving" : "still", PACKAGE_VERSION);
	free(boot_id);
	return true;
}

static void free_entry(struct cache_entry *entry)
{
	free(entry->path);
	free(entry->key);
}

static bool parse_counts(const char *text, struct selftest_result *result)
{
	char *stale, *end;

	result->reads = (uint32_t)strtoul(text, &stale, 10);
	result->stale = (uint32_t)strtoul(stale, &end, 10);
	return result->reads && end != stale && !*end;
}

bool selftest_cache_load(const struct flush_engine *engine, const struct flush_host *host,
			 struct selftest_result *result)
{
	struct cache_entry entry;
	char *line;
	bool found;

	if (!find_entry(&entry, engine, host))
		return false;
	line = read_first_line(entry.path);
	found = line && !strncmp(line, entry.key, strlen(entry.key)) &&
		parse_counts(line + strlen(entry.key), result);
	free(line);
	free_entry(&entry);
	return found;
}

void selftest_cache_store(const struct flush_engine *engine, const struct flush_host *host,
			  const struct selftest_result *result)
{
	struct cache_entry entry;
	struct error ignored;
	char *line;

	if (!find_entry(&entry, engine, host))
		return;
	for (char *slash = strchr(entry.path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(entry.path, 0777);
		*slash = '/';
	}
	line = format_text("%s%u %u\n", entry.key, result->reads, result->stale);
	output_write(entry.path, line, strlen(line), &ignored);
	free(line);
	free_entry(&entry);
}
