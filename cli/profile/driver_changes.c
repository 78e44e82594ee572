// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/driver_changes.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/check/kernel.h"
#include "shared/protocol/knobs.h"

static ino_t driver_inode(void)
{
	struct stat directory;

	return stat(DRIVER_STATE, &directory) ? 0 : directory.st_ino;
}

void driver_watch_start(struct driver_watch *watch)
{
	watch->inode = driver_inode();
	watch->writes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	inotify_add_watch(watch->writes, DRIVER_PARAMETERS, IN_MODIFY);
	watch->kernel = findings_of_kernel();
}

/* Loading the driver patches the kernel's text, which sends IPIs from the driver's functions. */
static bool driver_sent_ipis(const struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		const struct strings *stack = &recording->senders[i].stack;

		for (size_t frame = 0; frame < stack->count; frame++)
			if (strstr(stack->items[frame], " [pvflush]"))
				return true;
	}
	return false;
}

static const char *load_or_unload(const struct driver_watch *watch,
				  const struct recording *recording)
{
	ino_t inode = driver_inode();

	if (!watch->inode && inode)
		return "loaded";
	if (watch->inode && !inode)
		return "unloaded";
	if (watch->inode != inode)
		return "reloaded";
	if (!inode && driver_sent_ipis(recording))
		return "loaded and unloaded";
	return NULL;
}

/* Comparing the values at both ends would miss a switch that was changed and changed back. */
static char *written_switch(const struct driver_watch *watch)
{
	union {
		struct inotify_event event;
		char room[sizeof(struct inotify_event) + NAME_MAX + 1];
	} first;

	if (read(watch->writes, &first, sizeof(first)) <= 0 || !first.event.len)
		return NULL;
	return format_text("the driver's switch %s was written", first.event.name);
}

/* A feature can also change without any switch, as when a livepatch arrives. */
static char *changed_feature(const struct driver_watch *watch)
{
	json_t *kernel = findings_of_kernel();
	const json_t *state;
	char *change = NULL;
	const char *name;

	json_object_foreach(driver_member(kernel, "features"), name, state) {
		bool is_on = driver_feature_is_on(kernel, name);

		if (!change && is_on != driver_feature_is_on(watch->kernel, name))
			change = format_text("the driver's feature %s went %s", name,
					     is_on ? "on" : "off");
	}
	json_decref(kernel);
	return change;
}

void driver_watch_finish(struct driver_watch *watch, struct recording *recording)
{
	const char *event = load_or_unload(watch, recording);
	char *change = event ? format_text("the driver was %s", event) : written_switch(watch);

	close(watch->writes);
	change = change ?: changed_feature(watch);
	if (change) {
		free(recording->machine_change);
		recording->machine_change = change;
	}
}
