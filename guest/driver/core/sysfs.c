// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "core/features.h"
#include "core/stats.h"
#include "shared/kernel/standing.h"
#include "core/sysfs.h"
#include "shared/kernel/version.h"

/* A file that shows one row of the table of counters or of features. */
struct row_attribute {
	struct kobj_attribute file;
	int row;
};

static struct kobject *directory;
static struct row_attribute stat_files[STAT_COUNT];
static struct row_attribute feature_files[FEATURE_COUNT];

static ssize_t version_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%s\n", PVFLUSH_MODULE_VERSION);
}

static ssize_t kernel_status_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%s\n", standing_name());
}

static ssize_t refused_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	int length = 0;

	for (int id = 0; id < FEATURE_COUNT; id++)
		if (feature_is_refused(id))
			length += sysfs_emit_at(buffer, length, "%s%s", length ? " " : "",
						feature_name(id));
	return length + sysfs_emit_at(buffer, length, "\n");
}

static ssize_t drain_store(struct kobject *kobj, struct kobj_attribute *file, const char *text,
			   size_t length)
{
	if (!sysfs_streq(text, "1"))
		return -EINVAL;

	features_drain();
	return (ssize_t)length;
}

static int row_of(struct kobj_attribute *file)
{
	return container_of(file, struct row_attribute, file)->row;
}

static ssize_t stat_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%llu\n", stat_read(row_of(file)));
}

static ssize_t feature_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	struct reason why;

	if (feature_is_on(row_of(file), &why))
		return sysfs_emit(buffer, "on\n");
	return sysfs_emit(buffer, "off: %s\n", why.text);
}

static struct kobj_attribute version_file = __ATTR_RO(version);
static struct kobj_attribute kernel_status_file = __ATTR_RO(kernel_status);
static struct kobj_attribute refused_file = __ATTR_RO(refused);
static struct kobj_attribute drain_file = __ATTR_WO(drain);

static struct attribute *state_list[] = {
	&version_file.attr, &kernel_status_file.attr, &refused_file.attr, &drain_file.attr, NULL,
};
static struct attribute *counter_list[STAT_FIRST_FALLBACK + 1];
static struct attribute *fallback_list[STAT_COUNT - STAT_FIRST_FALLBACK + 1];
static struct attribute *feature_list[FEATURE_COUNT + 1];

static const struct attribute_group *groups[] = {
	&(const struct attribute_group){ .attrs = state_list },
	&(const struct attribute_group){ .attrs = counter_list },
	&(const struct attribute_group){ .name = "fallbacks", .attrs = fallback_list },
	&(const struct attribute_group){ .name = "features", .attrs = feature_list },
	NULL,
};

static struct attribute *describe_row(struct row_attribute *files, int row, const char *name,
				      typeof(stat_show) *show)
{
	struct row_attribute *attribute = &files[row];

	attribute->row = row;
	attribute->file =
		(struct kobj_attribute){ .attr = { .name = name, .mode = 0444 }, .show = show };
	sysfs_attr_init(&attribute->file.attr);
	return &attribute->file.attr;
}

static void describe_rows(void)
{
	for (int id = 0; id < STAT_COUNT; id++) {
		struct attribute *file = describe_row(stat_files, id, stat_name(id), stat_show);

		if (id < STAT_FIRST_FALLBACK)
			counter_list[id] = file;
		else
			fallback_list[id - STAT_FIRST_FALLBACK] = file;
	}
	for (int id = 0; id < FEATURE_COUNT; id++)
		feature_list[id] = describe_row(feature_files, id, feature_name(id), feature_show);
}

int pvflush_sysfs_init(const struct attribute_group **more_files)
{
	int error;

	directory = kobject_create_and_add("pvflush", kernel_kobj);
	if (!directory)
		return -ENOMEM;

	describe_rows();
	error = sysfs_create_groups(directory, groups) ?:
							 sysfs_create_groups(directory, more_files);
	if (error)
		pvflush_sysfs_exit();
	return error;
}

void pvflush_sysfs_exit(void)
{
	/* This removes every file. The last reference alone may do so only later. */
	kobject_del(directory);
	kobject_put(directory);
}
