// SPDX-License-Identifier: GPL-2.0-only
#include <linux/buildid.h>
#include <linux/elf.h>
#include <linux/string.h>
#include <linux/utsname.h>
#include <linux/version.h>

#include <generated/utsrelease.h>
#ifdef PVFLUSH_HAVE_UTS_VERSION
#include <generated/utsversion.h>
#else
#define UTS_VERSION "an unknown build"
#endif

#include "shared/kernel/standing.h"
#include "shared/kernel/symbols.h"

#define NOTE_GNU_BUILD_ID 3

/* standing.mk sets these. PVFLUSH_BUILD_IDS reads "KERNEL'S,MODULE=ITS,...", in hexadecimal. */
MODULE_INFO(kernel_id, PVFLUSH_KERNEL_ID);
MODULE_INFO(kernel_status, PVFLUSH_KERNEL_STATUS);
MODULE_INFO(kernel_build_id, PVFLUSH_BUILD_IDS);
MODULE_INFO(image_problem, PVFLUSH_IMAGE_PROBLEM);

struct build_id {
	char text[2 * BUILD_ID_SIZE_MAX + 1];
};

/* If it is empty, @build_id_problem says why. */
static struct build_id running_build_id;
static struct reason build_id_problem = { "its notes have no build id" };

static bool force;
module_param_unsafe(force, bool, 0444);
MODULE_PARM_DESC(force, "Hook a kernel whose code is not known, at the risk of corrupting memory");

static bool qualified;
/* Under kernel_param_lock(), which the kernel holds around set_qualified(). */
static void (*on_pass)(void);

/* modprobe.d may list the ids of several kernels, so another kernel's is ignored. */
static int set_qualified(const char *id, const struct kernel_param *param)
{
	if (*PVFLUSH_KERNEL_ID && sysfs_streq(id, PVFLUSH_KERNEL_ID))
		WRITE_ONCE(qualified, true);
	if (on_pass)
		on_pass();
	return 0;
}

static int get_qualified(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", READ_ONCE(qualified) ? PVFLUSH_KERNEL_ID : "");
}

static const struct kernel_param_ops qualified_ops = { .set = set_qualified, .get = get_qualified };

module_param_cb(qualified, &qualified_ops, NULL, 0644);
MODULE_PARM_DESC(qualified, "The id of kernel code that passed \"pvflush qualify\"; repeatable");

static void set_on_pass(void (*passed)(void))
{
	kernel_param_lock(THIS_MODULE);
	on_pass = passed;
	kernel_param_unlock(THIS_MODULE);
}

/* The first build id in the memory, or "". The memory need not hold only notes. */
static struct build_id find_build_id(const void *start, const void *end)
{
	const size_t size = sizeof(struct elf64_note) + sizeof("GNU");
	struct build_id id = {};

	for (const void *next = start; next + size <= end; next += sizeof(Elf64_Word)) {
		const struct elf64_note *note = next;

		if (note->n_type == NOTE_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
		    !memcmp(note + 1, "GNU", sizeof("GNU")) &&
		    note->n_descsz <= BUILD_ID_SIZE_MAX && next + size + note->n_descsz <= end) {
			sprintf(id.text, "%*phN", (int)note->n_descsz, next + size);
			break;
		}
	}
	return id;
}

void standing_watch(void (*passed)(void))
{
	unsigned long start, end;

	if (!symbol_find("__start_notes", &start, &build_id_problem) &&
	    !symbol_find("__stop_notes", &end, &build_id_problem))
		running_build_id = find_build_id((const void *)start, (const void *)end);
	set_on_pass(passed);
}

void standing_unwatch(void)
{
	set_on_pass(NULL);
}

static bool is_first_of_list(const char *item, const char *list)
{
	return strlen(item) == strcspn(list, ",") && str_has_prefix(list, item);
}

/*
 * A module's notes are among its read-only data. The kernel itself keeps a module's build id only
 * with CONFIG_STACKTRACE_BUILD_ID, and shows the notes in sysfs only after the module's notifiers.
 */
bool standing_covers_module(const struct module *module)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
	const void *start = module->core_layout.base + module->core_layout.text_size;
	const void *end = module->core_layout.base + module->core_layout.ro_size;
#else
	const void *start = module->mem[MOD_RODATA].base;
	const void *end = start + module->mem[MOD_RODATA].size;
#endif
	const struct build_id id = find_build_id(start, end);
	char item[MODULE_NAME_LEN + sizeof("=") + sizeof(id.text)];

	snprintf(item, sizeof(item), "%s=%s", module->name, id.text);
	for (const char *list = PVFLUSH_BUILD_IDS; (list = strchr(list, ','));)
		if (is_first_of_list(item, ++list))
			return true;
	return false;
}

bool standing_is_forced(void)
{
	return force;
}

/*
 * The build judged the kernel whose headers and image it had, and another kernel may be running. The
 * module loader lets that pass: with MODVERSIONS it does not compare the release, and Debian may ship
 * an update under the same release.
 */
bool standing_is_for_running_release(void)
{
	return !strcmp(init_utsname()->release, UTS_RELEASE);
}

static bool was_built_as(const char *status)
{
	return !strcmp(PVFLUSH_KERNEL_STATUS, status);
}

/* Whether PVFLUSH_KERNEL_STATUS is about the running kernel. */
static int check_identity(struct reason *why)
{
	if (!standing_is_for_running_release() || strcmp(init_utsname()->version, UTS_VERSION) != 0)
		return refuse(why, -EOPNOTSUPP, "the module was built for another kernel: %s %s",
			      UTS_RELEASE, UTS_VERSION);
	/* These two go by the version alone. */
	if (was_built_as("faulty") || was_built_as("unsupported"))
		return 0;

	if (!*PVFLUSH_BUILD_IDS || !*running_build_id.text)
		return refuse(why, -EOPNOTSUPP, "the kernel is unidentified: %.130s",
			      *PVFLUSH_BUILD_IDS ? build_id_problem.text : PVFLUSH_IMAGE_PROBLEM);
	if (!is_first_of_list(running_build_id.text, PVFLUSH_BUILD_IDS))
		return refuse(why, -EOPNOTSUPP,
			      "the module was built for another kernel, with the build id %.*s",
			      2 * BUILD_ID_SIZE_MAX, PVFLUSH_BUILD_IDS);
	return 0;
}

const char *standing_name(void)
{
	struct reason ignored;

	if (check_identity(&ignored))
		return "unidentified";
	if (READ_ONCE(qualified) && was_built_as("unchecked"))
		return "qualified";
	return PVFLUSH_KERNEL_STATUS;
}

bool standing_is_checked(void)
{
	return !strcmp(standing_name(), "checked");
}

int standing_check(enum standing_need need, struct reason *why)
{
	int error = check_identity(why);

	if (error || was_built_as("checked"))
		return error;
	if (need == STANDING_REVIEWED || !(was_built_as("unchecked") || was_built_as("qualified")))
		return refuse(
			why, -EOPNOTSUPP,
			"this kernel's code has not been reviewed, which only force=1 overrides");
	if (strcmp(standing_name(), "qualified") != 0)
		return refuse(why, -EOPNOTSUPP, "this kernel's code is unchecked; run: %s %s",
			      PVFLUSH_QUALIFY_COMMAND, UTS_RELEASE);
	return 0;
}
