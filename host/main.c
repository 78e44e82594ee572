// SPDX-License-Identifier: GPL-2.0-only
/*
 * pvflush_host.ko serves the hypercall inside KVM, to the guests of any VMM. This file decides
 * whether it may serve, and says so in /sys/kernel/pvflush_host. hypercall.c serves a call, and
 * targets.c has the argument that no flush is lost.
 */
#include <linux/kobject.h>
#include <linux/kvm_host.h>
#include <linux/module.h>

#include "confidential.h"
#include "counters.h"
#include "hypercall.h"
#include "known_kvm.h"
#include "shared/kernel/hooks.h"
#include "shared/kernel/livepatch.h"
#include "shared/kernel/symbols.h"
#include "shared/kernel/version.h"
#include "targets.h"

/* An imported symbol keeps kvm.ko loaded. Every series exports this one to all modules. */
static void (*const kvm_import)(struct kvm *kvm) __used = kvm_get_kvm;

struct state {
	int error; /* 0 while on */
	struct reason why;
};

/* Covers these variables, and the calls of hypercall.h. The module notifier takes it. */
static DEFINE_MUTEX(state_lock);
static bool is_loaded;
static struct state serving, serialising;

static struct kobject *directory;

static int start_serving(u32 features, struct reason *why)
{
	enum standing_need need = targets_need_reviewed_kvm() ? STANDING_REVIEWED : STANDING_PASSED;
	int error = known_kvm_check(need, why) ?: livepatch_check_absent(why);

	if (error)
		return error;
	return symbols_open(why) ?: confidential_bind(why) ?: hypercall_start(features, why);
}

static void update_states(void)
{
	u32 features = PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_CHEAP_FLUSH;
	struct state before = serving;

	/* No test can show that a flush serialises. That rests on a reading of KVM's code. */
	serialising.error = known_kvm_check(STANDING_REVIEWED, &serialising.why);
	if (!serialising.error)
		features |= PVFLUSH_FEATURE_SERIALISE;

	serving.error = start_serving(features, &serving.why);
	if (!serving.error)
		return;

	hypercall_stop();
	serialising = serving;
	if (!before.error || strcmp(before.why.text, serving.why.text) != 0)
		pr_notice("not serving: %s\n", serving.why.text);
}

static void reconsider(void)
{
	mutex_lock(&state_lock);
	if (is_loaded)
		update_states();
	mutex_unlock(&state_lock);
}

static void set_loaded(bool loaded)
{
	mutex_lock(&state_lock);
	is_loaded = loaded;
	if (loaded)
		update_states();
	else
		hypercall_stop();
	mutex_unlock(&state_lock);
}

static ssize_t show_state(const struct state *state, char *buffer)
{
	ssize_t length;

	mutex_lock(&state_lock);
	length = state->error ? sysfs_emit(buffer, "off: %s\n", state->why.text) :
				sysfs_emit(buffer, "on\n");
	mutex_unlock(&state_lock);
	return length;
}

static ssize_t serving_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return show_state(&serving, buffer);
}

static ssize_t serialise_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return show_state(&serialising, buffer);
}

static ssize_t kernel_status_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%s\n", known_kvm_standing());
}

static ssize_t version_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%s\n", PVFLUSH_MODULE_VERSION);
}

static struct attribute *state_list[] = {
	&(struct kobj_attribute)__ATTR_RO(serving).attr,
	&(struct kobj_attribute)__ATTR_RO(serialise).attr,
	&(struct kobj_attribute)__ATTR_RO(kernel_status).attr,
	&(struct kobj_attribute)__ATTR_RO(version).attr,
	NULL,
};

static const struct attribute_group state_files = { .attrs = state_list };
static const struct attribute_group *groups[] = { &state_files, &counter_files, &refusal_files,
						  NULL };

static void shut_down(void)
{
	kobject_put(directory);
	set_loaded(false);
	hooks_wait_until_unused();
	livepatch_unwatch();
	known_kvm_unwatch();
	hypercall_free_memory();
}

/* A module that may not serve still loads, so that sysfs can give the reason. */
static int __init pvflush_host_init(void)
{
	int error;

	known_kvm_watch(reconsider);
	livepatch_watch(reconsider);
	set_loaded(true);

	directory = kobject_create_and_add("pvflush_host", kernel_kobj);
	error = directory ? sysfs_create_groups(directory, groups) : -ENOMEM;
	if (error)
		shut_down();
	return error;
}
module_init(pvflush_host_init);

static void __exit pvflush_host_exit(void)
{
	sysfs_remove_groups(directory, groups);
	shut_down();
}
module_exit(pvflush_host_exit);

MODULE_DESCRIPTION("Serves pvflush's TLB-flush hypercall inside KVM, for any VMM");
MODULE_LICENSE("GPL");
MODULE_VERSION(PVFLUSH_MODULE_VERSION);
