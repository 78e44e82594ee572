// SPDX-License-Identifier: GPL-2.0-only
/*
 * The helper engine, for hosts with EPT or NPT. KVM's Hyper-V emulation flushes
 * other vCPUs without waking them, and a hidden vCPU gives the VMM a way to ask.
 *
 * Each of the guest's vCPUs has a helper of its own, which it runs on its own
 * thread: no lock, and no other thread to wait for. Where KVM's limit on vCPUs
 * leaves too few helpers, the rest share the last one through a relay.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "shared/lib/error.h"
#include "vmm/flush/engine.h"
#include "vmm/flush/relay.h"

struct helpers {
	struct helper_window window;
	struct relay *relay;
	uint32_t private_count; /* the vCPUs below this index have their own */
	uint32_t count;
	struct helper_vcpu vcpus[];
};

static const char *helper_objection(const struct flush_host *host, uint32_t vcpu_count)
{
	if (host->paging == HOST_PAGING_SHADOW)
		return "it needs EPT or NPT: with shadow paging KVM can lose its flushes";
	if (!host->has_hyperv_flush)
		return "KVM was built without Hyper-V emulation (KVM_CAP_HYPERV_TLBFLUSH)";
	if (vcpu_count >= host->max_vcpus)
		return "the guest has all the vCPUs that KVM allows, and it needs one more";
	return NULL;
}

static int count_helpers(const struct flush *flush, uint32_t *count, struct error *error)
{
	const char *text = getenv("PVFLUSH_MAX_HELPERS");
	uint32_t vcpus = flush->config.vcpu_count;
	char *end;
	long wish;

	*count = MIN(MIN(vcpus, HELPER_VCPUS_MAX), flush->host.max_vcpus - vcpus);
	if (!text || !*text)
		return 0;
	wish = strtol(text, &end, 10);
	if (*end || wish < 1)
		return error_set(error, "PVFLUSH_MAX_HELPERS is '%s', not a number from 1 up",
				 text);
	*count = (uint32_t)MIN(*count, wish);
	return 0;
}

/* Low ids, because AVIC has tables only for those. Never 0, which KVM would boot from. */
static uint32_t next_free_id(const struct decode_limits *limits, uint32_t id)
{
	do
		id++;
	while (id < limits->apic_id_limit && limits->index_of_apic_id[id] != DECODE_NO_VCPU);
	return id;
}

static int create_helpers(struct helpers *helpers, uint32_t wanted,
			  const struct decode_limits *limits, struct error *error)
{
	for (uint32_t id = 0; helpers->count < wanted; helpers->count++) {
		struct helper_vcpu *helper = &helpers->vcpus[helpers->count];

		id = next_free_id(limits, id);
		if (!helper_vcpu_create(helper, &helpers->window, helpers->count, id, error))
			continue;
		/* AVIC's limit on ids shows only here. One helper is enough. */
		if (errno == EINVAL && helpers->count)
			return 0;
		return error_prefix(error, "cannot start the helper engine; try --engine lazy");
	}
	return 0;
}

static int helper_start(struct flush *flush, struct error *error)
{
	struct helpers *helpers;
	uint32_t count;

	if (count_helpers(flush, &count, error))
		return -1;
	helpers = calloc(1, sizeof(*helpers) + count * sizeof(helpers->vcpus[0]));
	if (!helpers)
		return error_errno(error, "cannot allocate the helper vCPUs");
	flush->engine_state = helpers;

	if (helper_window_create(&helpers->window, &flush->config, count, error) ||
	    create_helpers(helpers, count, &flush->limits, error))
		return -1;
	helpers->private_count = helpers->count;
	if (helpers->count == flush->config.vcpu_count)
		return 0;
	helpers->relay = relay_create(&helpers->vcpus[--helpers->private_count], error);
	return helpers->relay ? 0 : -1;
}

static void helper_stop(struct flush *flush)
{
	struct helpers *helpers = flush->engine_state;

	if (!helpers)
		return;
	relay_destroy(helpers->relay);
	for (uint32_t i = 0; i < helpers->count; i++)
		helper_vcpu_destroy(&helpers->vcpus[i]);
	helper_window_destroy(&helpers->window);
	free(helpers);
}

static int helper_flush(struct flush_vcpu *caller, const struct vcpu_set *targets)
{
	struct helpers *helpers = caller->flush->engine_state;
	bool shared;
	int result;

	if (caller->index < helpers->private_count)
		return helper_vcpu_flush(&helpers->vcpus[caller->index], targets);

	result = relay_flush(helpers->relay, targets, &shared);
	flush_count(caller, COUNT_SHARED, shared);
	return result;
}

const struct flush_engine helper_engine = {
	.name = "helper",
	.cheap_from_vcpus = 16,
	.flush = helper_flush,
	.objection = helper_objection,
	.start = helper_start,
	.stop = helper_stop,
};
