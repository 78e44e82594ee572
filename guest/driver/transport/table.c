// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kobject.h>
#include <linux/rcupdate.h>

#include "core/features.h"
#include "core/support.h"
#include "transport/hyperv.h"
#include "transport/kvm.h"
#include "transport/table.h"
#include "transport/vmm.h"

/* The best comes first. */
static const struct transport *const transports[] = {
	&kvm_transport,
	&vmm_transport,
	&hyperv_transport,
};

static const struct transport *in_use;

/* For sysfs, which may still find the feature flush on just after in_use has been cleared. */
static const struct transport *last_started;

void transports_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (transports[i]->init)
			transports[i]->init();
}

void transports_exit(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (transports[i]->exit)
			transports[i]->exit();
}

int transport_check(const struct transport *transport, u32 feature, const char *name,
		    struct reason *why)
{
	int error = support_check_kernel(why);
	u32 features;

	if (error)
		return error;

	features = transport->probe(why);
	if (!features)
		return -ENODEV;
	if (!(features & feature))
		return refuse(why, -ENODEV, "the %s transport does not serve %s", transport->name,
			      name);
	return 0;
}

/*
 * The reason is that of the last transport tried, so a user who requested one learns its obstacle.
 */
const struct transport *transport_choose(struct reason *why)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		const struct transport *transport = transports[i];

		if (transport->is_requested && !transport->is_requested())
			continue;
		if (!transport_check(transport, PVFLUSH_FEATURE_FLUSH, "flushes", why))
			return transport;
	}
	return NULL;
}

int transport_start(const struct transport *transport, struct reason *why)
{
	int error = transport->start ? transport->start(why) : 0;

	if (error)
		return error;

	WRITE_ONCE(last_started, transport);
	/* Pairs with the acquire in transport_in_use(), whose caller needs what start() set up. */
	smp_store_release(&in_use, transport);
	return 0;
}

void transport_stop(void)
{
	const struct transport *transport = in_use;

	WRITE_ONCE(in_use, NULL);
	/* A CPU that still uses the transport has preemption off, which holds up a grace period. */
	synchronize_rcu();
	if (transport->stop)
		transport->stop();
}

const struct transport *transport_in_use(void)
{
	/* Pairs with the release in transport_start(). */
	return smp_load_acquire(&in_use);
}

int transport_require_in_use(const struct transport *transport, struct reason *why)
{
	if (transport == in_use)
		return 0;
	return transport_check(transport, PVFLUSH_FEATURE_FLUSH, "flushes", why) ?:
		       refuse(why, -EBUSY, "a better transport carries the flushes");
}

static ssize_t transport_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	struct reason why;

	if (!feature_is_on(FEATURE_FLUSH, &why))
		return sysfs_emit(buffer, "ipi\n");
	return sysfs_emit(buffer, "%s\n", READ_ONCE(last_started)->name);
}

static ssize_t transport_reason_show(struct kobject *kobj, struct kobj_attribute *file,
				     char *buffer)
{
	struct reason why;

	if (!feature_is_on(FEATURE_FLUSH, &why))
		return sysfs_emit(buffer, "%s\n", why.text);
	return sysfs_emit(buffer, "%s\n", READ_ONCE(last_started)->description);
}

static struct kobj_attribute transport_file = __ATTR_RO(transport);
static struct kobj_attribute transport_reason_file = __ATTR_RO(transport_reason);
static struct attribute *file_list[] = { &transport_file.attr, &transport_reason_file.attr, NULL };

const struct attribute_group transport_files = { .attrs = file_list };
