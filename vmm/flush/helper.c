// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each of the guest's vCPUs has a helper of its own, which it runs on its own thread, so a flush
 * takes no lock and waits for no other thread. Where the host has too few vCPUs to spare, the
 * remaining callers share the last helper through the relay.
 */
#include "vmm/flush/helper.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "shared/lib/strings.h"
#include "vmm/base/thread.h"
#include "vmm/flush/helper_vcpu.h"

/*
 * The relay is a thread that runs one helper for all the callers that have none of their own.
 * Callers that arrive during a flush share the next flush. tests/flush/model/relay.pml is a model
 * of the relay.
 */
struct helper_relay {
	struct helper_vcpu *helper;
	pthread_mutex_t lock; /* guards the fields below, and is not held during a flush */
	pthread_cond_t wanted, done; /* signalled when requested, and when finished, rises */
	struct vcpu_set next_targets;
	uint64_t requested, started, finished; /* the latest flush, by its number, in each state */
	bool failed; /* never cleared, so that a caller that wakes late cannot miss it */
};

struct helpers {
	struct helper_relay relay;
	uint32_t private_count; /* the guest's vCPUs below this index have a helper each */
	struct helper_vcpu vcpus[];
};

/* Called with relay->lock held. The lock is dropped during the flush. */
static void flush_next(struct helper_relay *relay)
{
	struct vcpu_set targets = relay->next_targets;
	int result;

	relay->next_targets = (struct vcpu_set){ 0 };
	relay->started++;
	pthread_mutex_unlock(&relay->lock);

	result = helper_vcpu_flush(relay->helper, &targets);

	pthread_mutex_lock(&relay->lock);
	if (result)
		relay->failed = true;
	relay->finished = relay->started;
	pthread_cond_broadcast(&relay->done);
}

static void run_relay(void *context)
{
	struct helper_relay *relay = context;

	pthread_mutex_lock(&relay->lock);
	for (;;) {
		if (relay->requested > relay->started)
			flush_next(relay);
		else
			pthread_cond_wait(&relay->wanted, &relay->lock);
	}
}

static int relay_flush(struct helper_relay *relay, struct flush_extension *flush,
		       const struct vcpu *caller, const struct vcpu_set *targets)
{
	uint64_t ticket;
	bool failed;

	pthread_mutex_lock(&relay->lock);
	/* A flush under way may predate the caller's page-table writes, so wait for the next. */
	ticket = relay->started + 1;
	flush_count(flush, caller, COUNT_SHARED, relay->requested == ticket);
	relay->requested = ticket;
	vcpu_set_merge(&relay->next_targets, targets);
	pthread_cond_signal(&relay->wanted);
	while (relay->finished < ticket)
		pthread_cond_wait(&relay->done, &relay->lock);
	failed = relay->failed;
	pthread_mutex_unlock(&relay->lock);
	return failed ? -1 : 0;
}

static int relay_start(struct helper_relay *relay, struct helper_vcpu *helper, struct error *error)
{
	relay->helper = helper;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->wanted, NULL);
	pthread_cond_init(&relay->done, NULL);
	return thread_start("flush-relay", run_relay, relay, error) < 0 ? -1 : 0;
}

static const char *helper_objection(const struct flush_host *host, uint32_t vcpu_count,
				    uint32_t highest_apic_id)
{
	/*
	 * Under shadow paging on AMD, any other flush of a target cancels Hyper-V's request, and does
	 * not bring the shadow pages up to date. That hits vCPUs with Hyper-V state on Linux 6.12, and
	 * all vCPUs on 7.3.
	 */
	if (host->paging == HOST_PAGING_SHADOW)
		return "it needs EPT or NPT: with shadow paging KVM can lose its flushes";
	if (!host->has_hyperv_flush)
		return "KVM was built without Hyper-V emulation (KVM_CAP_HYPERV_TLBFLUSH)";
	if (vcpu_count >= host->max_vcpus)
		return "the guest has all the vCPUs that KVM allows, and it needs one more";
	if (!host_spare_vcpus(host, vcpu_count, highest_apic_id))
		return "the guest has all the APIC ids that AVIC serves, and it needs one more";
	return NULL;
}

static int count_helpers(const struct flush_extension *flush, uint32_t *count, struct error *error)
{
	const char *text = getenv("PVFLUSH_MAX_HELPERS");
	uint32_t vcpus = flush->vm->vcpu_count;
	uint32_t spare = host_spare_vcpus(&flush->host, vcpus, flush->vm->highest_apic_id);
	char *end;
	long most;

	*count = MIN(MIN(vcpus, HELPER_VCPUS_MAX), spare);
	if (!text || !*text)
		return 0;
	most = strtol(text, &end, 10);
	if (*end || most < 1)
		return error_set(error, "PVFLUSH_MAX_HELPERS is '%s', not a number from 1 up",
				 text);
	*count = (uint32_t)MIN(*count, most);
	return 0;
}

/*
 * Helpers take the lowest free ids, because AVIC has tables only for low ids. They never take 0,
 * which would make a helper the vCPU that boots.
 */
static uint32_t next_free_id(const struct decode_limits *limits, uint32_t id)
{
	do
		id++;
	while (id < limits->apic_id_limit && limits->index_of_apic_id[id] != DECODE_NO_VCPU);
	return id;
}

static int helper_start(struct flush_extension *flush, struct error *error)
{
	uint32_t wanted, count = 0, id = 0;
	struct helpers *helpers;
	uint8_t *window;

	if (count_helpers(flush, &wanted, error))
		return -1;
	helpers = checked(calloc(1, sizeof(*helpers) + wanted * sizeof(helpers->vcpus[0])));
	flush->engine_state = helpers;
	window = helper_window_create(flush->vm->fd, wanted, error);
	if (!window)
		return -1;

	for (; count < wanted; count++) {
		int fd;

		id = next_free_id(&flush->limits, id);
		fd = ioctl(flush->vm->fd, KVM_CREATE_VCPU, (unsigned long)id);
		/*
		 * An older kernel may allow fewer ids than the processor's AVIC has. The helpers
		 * made so far are then enough.
		 */
		if (fd < 0 && errno == EINVAL && count)
			break;
		if (fd < 0 || helper_vcpu_init(&helpers->vcpus[count], fd, window, count,
					       flush->vm->vcpu_count))
			return error_errno(
				error, "cannot create helper vCPU %u (try --engine lazy)", count);
	}
	helpers->private_count = count;
	if (count == flush->vm->vcpu_count)
		return 0;
	return relay_start(&helpers->relay, &helpers->vcpus[--helpers->private_count], error);
}

static int helper_flush(struct flush_extension *flush, const struct vcpu *caller,
			const struct vcpu_set *targets)
{
	struct helpers *helpers = flush->engine_state;

	if (caller->index < helpers->private_count)
		return helper_vcpu_flush(&helpers->vcpus[caller->index], targets);
	return relay_flush(&helpers->relay, flush, caller, targets);
}

const struct flush_engine helper_engine = {
	.name = "helper",
	/*
	 * With 2 idle vCPUs, IPIs are faster. The margin is wide because emulated hosts hide two costs:
	 * Spectre mitigations clear the branch predictor at each switch to a helper, and a busy target
	 * loses its whole TLB.
	 */
	.cheap_from_vcpus = 16,
	.flush = helper_flush,
	.objection = helper_objection,
	.start = helper_start,
};
