// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/plan.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/user.h"
#include "shared/lib/virtiofsd.h"
#include "shared/protocol/plan.h"

int plan_add_list(struct cpio *cpio, const char *path, const struct strings *list,
		  struct error *error)
{
	struct text text;
	FILE *stream = text_open(&text);
	int failed;

	for (size_t i = 0; i < list->count; i++)
		fwrite(list->items[i], 1, strlen(list->items[i]) + 1, stream);
	text_close(&text);
	failed = cpio_add_data(cpio, path, text.data, text.size, error);
	free(text.data);
	return failed;
}

/* Adds a list that holds @text alone, or an empty list if @text is NULL. */
static int add_text(struct cpio *cpio, const char *path, const char *text, struct error *error)
{
	return cpio_add_data(cpio, path, text ?: "", text ? strlen(text) + 1 : 0, error);
}

static int add_flag(struct cpio *cpio, const char *path, bool set, struct error *error)
{
	return add_text(cpio, path, set ? "yes" : NULL, error);
}

bool plan_shares_path(const struct vm_config *vm, const char *path)
{
	char resolved[PATH_MAX], share[PATH_MAX];

	for (size_t i = 0; i < vm->share_count && realpath(path, resolved); i++)
		if (!vm->shares[i].is_root && realpath(vm->shares[i].path, share) &&
		    strcmp(share, "/") != 0 && path_is_under(resolved, share))
			return true;
	return false;
}

struct share_mount {
	struct virtiofsd_tag tag;
	const struct path_option *share;
	char *target; /* the share's path with links resolved, as they are in the working directory */
};

static int compare_targets(const void *one, const void *other)
{
	return strcmp(((const struct share_mount *)one)->target,
		      ((const struct share_mount *)other)->target);
}

/* If the user calls the directory @resolved by another @name, that name must work in the guest too. */
static void list_alias(struct strings *aliases, const char *name, const char *resolved)
{
	char *absolute = path_absolute(name);

	if (strcmp(absolute, resolved) != 0)
		strings_append(aliases, resolved, absolute);
	free(absolute);
}

static int add_shares(struct cpio *cpio, const struct machine *machine, struct error *error)
{
	const struct vm_config *vm = &machine->vm;
	struct strings root = { 0 }, shares = { 0 }, aliases = { 0 };
	char *directory = getcwd(NULL, 0);
	struct share_mount *mounts = checked(calloc(VM_MAX_SHARES, sizeof(*mounts)));
	bool failed;

	for (size_t i = 0; i < vm->share_count; i++) {
		struct share_mount *mount = &mounts[i];

		mount->tag = virtiofsd_tag(i);
		mount->share = &vm->shares[i];
		/*
		 * A share that has vanished gets an empty target here, and the VMM then refuses it.
		 */
		mount->target = realpath(mount->share->path, NULL) ?: checked(strdup(""));
	}
	/*
	 * Init mounts in this order. A directory must come before those inside it, or it would hide
	 * them.
	 */
	qsort(mounts, vm->share_count, sizeof(*mounts), compare_targets);
	for (const struct share_mount *mount = mounts; mount < mounts + vm->share_count; mount++) {
		if (mount->share->is_root) {
			strings_add(&root, mount->tag.text);
		} else {
			strings_append(&shares, mount->tag.text, mount->target,
				       mount->share->read_only ? "yes" : "");
			list_alias(&aliases, mount->share->path, mount->target);
		}
		free(mount->target);
	}
	if (plan_shares_path(vm, ".") && directory && file_is_same(getenv("PWD"), "."))
		list_alias(&aliases, getenv("PWD"), directory);

	failed = plan_add_list(cpio, GUEST_PLAN PLAN_ROOT, &root, error) ||
		 plan_add_list(cpio, GUEST_PLAN PLAN_SHARES, &shares, error) ||
		 plan_add_list(cpio, GUEST_PLAN PLAN_ALIASES, &aliases, error);
	strings_free(&root);
	strings_free(&shares);
	strings_free(&aliases);
	free(mounts);
	free(directory);
	return failed ? -1 : 0;
}

static void list_group(struct strings *accounts, const struct group *group)
{
	if (!group)
		return;
	strings_add(accounts, "/etc/group");
	strings_addf(accounts, "%s:x:%u:", group->gr_name, group->gr_gid);
}

/* The value of --user, split into its parts and looked up. */
struct command_user {
	char *name; /* a name or a number, which the caller frees */
	const char *group; /* or NULL */
	bool is_id; /* @name is a number */
	bool has_host_accounts; /* the guest uses our accounts, and not those of another --root */
	const struct passwd *account; /* from our accounts, or NULL */
	unsigned int id; /* 0 if only the guest can tell */
};

static struct command_user look_up_user(const struct machine *machine)
{
	char *rest = checked(strdup(machine->user ?: ""));
	struct command_user user = { .name = strsep(&rest, ":") };

	user.group = rest && *rest ? rest : NULL;
	user.is_id = user_parse_id(user.name, &user.id);
	user.has_host_accounts =
		machine->user && (!machine->root || file_is_same(machine->root, "/"));
	if (user.has_host_accounts)
		user.account = user.is_id ? getpwuid(user.id) : getpwnam(user.name);
	if (!user.is_id)
		user.id = user.account ? user.account->pw_uid : 0;
	return user;
}

unsigned int plan_user_id(const struct machine *machine)
{
	struct command_user user = look_up_user(machine);

	free(user.name);
	return user.id;
}

/*
 * Lists the lines that init adds to /etc/passwd and /etc/group for @user. This machine may know the
 * user only from a directory service, which the guest cannot reach.
 */
static int list_host_accounts(struct strings *accounts, const struct machine *machine,
			      const struct command_user *user, struct error *error)
{
	const struct passwd *account = user->account;
	/* An initrd or a copy may bring more accounts, so only the guest can refuse a name then. */
	bool may_have_more = machine->initrd || machine->copies.count;
	unsigned int id;

	if (account) {
		strings_add(accounts, "/etc/passwd");
		strings_addf(accounts, "%s:x:%u:%u::%s:/bin/sh", account->pw_name, account->pw_uid,
			     account->pw_gid, account->pw_dir);
		list_group(accounts, getgrgid(account->pw_gid));
	} else if (!user->is_id && !may_have_more) {
		return error_usage(error, "--user: this machine has no user '%s'", user->name);
	}
	if (user->group && !user_parse_id(user->group, &id)) {
		const struct group *found = getgrnam(user->group);

		if (!found && !may_have_more)
			return error_usage(error, "--user: this machine has no group '%s'",
					   user->group);
		list_group(accounts, found);
	}
	return 0;
}

static int add_user(struct cpio *cpio, const struct machine *machine, const struct job *job,
		    struct error *error)
{
	struct command_user user = look_up_user(machine);
	struct strings accounts = { 0 };
	bool failed =
		(user.has_host_accounts && list_host_accounts(&accounts, machine, &user, error)) ||
		plan_add_list(cpio, GUEST_PLAN PLAN_ACCOUNTS, &accounts, error) ||
		add_text(cpio, GUEST_PLAN PLAN_USER, job->stays_root ? NULL : machine->user, error);

	strings_free(&accounts);
	free(user.name);
	return failed ? -1 : 0;
}

/*
 * With --root /, the command gets our PATH and HOME, and so finds the same programs and settings.
 */
static void list_default_variables(struct strings *variables, const struct machine *machine)
{
	static const char *const inherited[] = { "TERM", "LD_LIBRARY_PATH" };
	bool root_is_ours = file_is_same(machine->root, "/");
	const char *path = root_is_ours ? getenv("PATH") : NULL;
	const char *home = root_is_ours ? getenv("HOME") : NULL;
	const char *default_home = machine->root ? "/root" : "/";

	strings_addf(variables, "PATH=%s%s" GUEST_PATH "%s", path ?: "", path && *path ? ":" : "",
		     machine->root ? ":" GUEST_APPLETS : "");
	if (!machine->user) {
		strings_addf(variables, "HOME=%s", home ?: default_home);
		strings_append(variables, "USER=root", "LOGNAME=root");
	}
	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		if (getenv(inherited[i]))
			strings_addf(variables, "%s=%s", inherited[i], getenv(inherited[i]));
}

static int add_environment(struct cpio *cpio, const struct machine *machine, const struct job *job,
			   struct error *error)
{
	struct strings variables = { 0 };
	int failed;

	if (!job->is_lab)
		list_default_variables(&variables, machine);
	strings_extend(&variables, &job->environment);
	strings_extend(&variables, &machine->variables);
	failed = plan_add_list(cpio, GUEST_PLAN PLAN_ENVIRONMENT, &variables, error);
	strings_free(&variables);
	return failed;
}

static int add_channel(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
		       struct error *error)
{
	const char *const devices[] = { [CHANNEL_CONSOLE] = GUEST_CONSOLE,
					[CHANNEL_SERIAL] = "/dev/ttyS1",
					[CHANNEL_VIRTIO] = machine->launcher->virtio_channel };
	struct strings list = { 0 };
	int failed;

	strings_append(&list, devices[boot->channel], machine->launcher->serial_input);
	failed = plan_add_list(cpio, GUEST_PLAN PLAN_CHANNEL, &list, error);
	strings_free(&list);
	return failed;
}

int plan_add(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
	     const struct job *job, struct error *error)
{
	char *directory = getcwd(NULL, 0);
	/* The guest starts at the path of our working directory, unless its kernel owns that path. */
	bool keeps_directory = directory && !path_is_under(directory, "/proc") &&
			       !path_is_under(directory, "/sys");
	char *file_limit = format_text("%" PRIu64, boot->server_file_limit);
	bool failed = add_channel(cpio, machine, boot, error) ||
		      add_flag(cpio, GUEST_PLAN PLAN_MODPROBE,
			       boot->modules && boot->channel != CHANNEL_CONSOLE, error) ||
		      add_shares(cpio, machine, error) ||
		      add_text(cpio, GUEST_PLAN PLAN_FILE_LIMIT, file_limit, error) ||
		      add_text(cpio, GUEST_PLAN PLAN_DIRECTORY, keeps_directory ? directory : "/",
			       error) ||
		      add_text(cpio, GUEST_PLAN PLAN_WORKDIR, machine->workdir, error) ||
		      add_user(cpio, machine, job, error) ||
		      add_environment(cpio, machine, job, error) ||
		      add_flag(cpio, GUEST_PLAN PLAN_TERMINAL, job->terminal, error) ||
		      add_flag(cpio, GUEST_PLAN PLAN_START_CPUS, boot->init_starts_cpus, error) ||
		      plan_add_list(cpio, GUEST_PLAN PLAN_COMMAND, &job->command, error);

	free(file_limit);
	free(directory);
	return failed ? -1 : 0;
}
