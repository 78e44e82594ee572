// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/user.h"

#include <ctype.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/strings.h"

bool user_parse_id(const char *text, unsigned int *id)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*id = (unsigned int)number;
	/* To the kernel, the id UINT_MAX means "no change". */
	return isdigit((unsigned char)*text) && !*end && number < UINT_MAX;
}

static const struct passwd *find_account(const char *name)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *account;
	uid_t id;
	bool is_id = user_parse_id(name, &id);

	if (!file)
		return NULL;
	while ((account = fgetpwent(file)))
		if (is_id ? account->pw_uid == id : !strcmp(account->pw_name, name))
			break;
	fclose(file);
	return account;
}

static bool has_member(const struct group *group, const char *name)
{
	for (char *const *member = group->gr_mem; *member; member++)
		if (!strcmp(*member, name))
			return true;
	return false;
}

/* Joins the groups that list @user. The main group is @chosen, or @id if @chosen is NULL. */
static int join_groups(const char *user, const char *chosen, gid_t id, struct error *error)
{
	static gid_t ids[NGROUPS_MAX];
	FILE *file = fopen("/etc/group", "re");
	bool found = !chosen || user_parse_id(chosen, &id);
	const struct group *group;
	size_t count = 1;

	while (file && (group = fgetgrent(file))) {
		if (!found && !strcmp(group->gr_name, chosen)) {
			id = group->gr_gid;
			found = true;
		} else if (count < ARRAY_SIZE(ids) && has_member(group, user)) {
			ids[count++] = group->gr_gid;
		}
	}
	if (file)
		fclose(file);
	if (!found)
		return error_set(error, "/etc/group has no group '%s'", chosen);

	ids[0] = id;
	if (setgroups(count, ids) || setgid(id))
		return error_errno(error, "cannot join the group %u", id);
	return 0;
}

static int become(const char *name, const char *group, struct error *error)
{
	const struct passwd *account = find_account(name);
	uid_t id = account ? account->pw_uid : 0;

	if (!account && !user_parse_id(name, &id))
		return error_set(error, "/etc/passwd has no user '%s'", name);
	if (account)
		name = account->pw_name;
	if (join_groups(name, group, account ? account->pw_gid : id, error))
		return -1;
	if (setuid(id))
		return error_errno(error, "cannot become the user %s", name);

	setenv("HOME", account ? account->pw_dir : "/", false);
	setenv("USER", name, false);
	setenv("LOGNAME", name, false);
	return 0;
}

int user_become(const char *user, struct error *error)
{
	char *group = checked(strdup(user));
	char *name = strsep(&group, ":");
	int failed = become(name, group && *group ? group : NULL, error);

	free(name);
	return failed;
}
