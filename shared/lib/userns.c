// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/userns.h"

#include <errno.h>
#include <string.h>

#include "shared/lib/file.h"
#include "shared/lib/strings.h"

static const struct {
	const char *file;
	const char *value; /* what the file holds while the ban is in force */
	const char *explanation;
} bans[] = {
	{ "/proc/sys/user/max_user_namespaces", "0",
	  "user namespaces are turned off here; raise the sysctl user.max_user_namespaces" },
	{ "/proc/sys/kernel/unprivileged_userns_clone", "0",
	  "only root may make user namespaces here; run as root, or set the sysctl kernel.unprivileged_userns_clone=1" },
	{ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
	  "AppArmor denies user namespaces to ordinary users here; run as root, give pvflush's programs an AppArmor profile with the rule \"userns,\", or set the sysctl kernel.apparmor_restrict_unprivileged_userns=0" },
};

int userns_error(struct error *error, const char *failure)
{
	int cause = errno;
	bool denied = cause == EPERM || cause == EACCES || cause == ENOSPC;

	for (size_t i = 0; denied && i < ARRAY_SIZE(bans); i++)
		if (first_line_is(bans[i].file, bans[i].value))
			return error_set(error, "%s: %s", failure, bans[i].explanation);
	return error_set(error, "%s: %s", failure, strerror(cause));
}
