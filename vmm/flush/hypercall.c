// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/hypercall.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "shared/lib/strings.h"

/* KVM's own leaves are at PVFLUSH_CPUID_FIRST. */
#define CPUID_BASE (PVFLUSH_CPUID_FIRST + PVFLUSH_CPUID_STRIDE)
/* No processor or hypervisor has an MSR with this number. Guests learn it from CPUID. */
#define HYPERCALL_MSR 0x70766600U

static struct pvflush_reply serve_extents(struct flush_extension *flush, const struct vcpu *caller,
					  const struct pvflush_request *request)
{
	struct backing_totals totals = { 0 };
	struct pvflush_reply reply = backing_serve(&flush->backing, caller->fd, request, &totals);

	flush_count(flush, caller, COUNT_POPULATED, totals.populated);
	flush_count(flush, caller, COUNT_DISCARDED, totals.discarded);
	if (reply.status != PVFLUSH_STATUS_OK && reply.status != PVFLUSH_STATUS_AGAIN)
		flush_count(flush, caller, COUNT_FAILED, 1);
	return reply;
}

/*
 * Resets come first, then flushes, then extents. An engine flushes whole TLBs, so one call of it
 * serves all of a batch's flushes. Without an engine, the checker lets no flush or reset through.
 */
static struct pvflush_reply carry_out(struct flush_extension *flush, const struct vcpu *caller,
				      const struct pvflush_request *request,
				      const struct vcpu_set *targets)
{
	const struct flush_engine *engine = flush->engine;
	uint32_t target_count = vcpu_set_size(targets);

	if (request->has_reset && engine->reset)
		engine->reset(flush);
	if (request->has_flush && target_count) {
		if (engine->flush(flush, caller, targets)) {
			flush_count(flush, caller, COUNT_FAILED, 1);
			return (struct pvflush_reply){ .status = PVFLUSH_STATUS_HOST_ERROR };
		}
		flush_count(flush, caller, COUNT_FLUSHES, 1);
		flush_count(flush, caller, COUNT_TARGETS, target_count);
	}
	return serve_extents(flush, caller, request);
}

static void serve_batch(struct flush_extension *flush, const struct vcpu *caller,
			struct pvflush_batch *batch)
{
	struct pvflush_request request;
	struct vcpu_set targets;
	struct pvflush_reply reply = decode_batch(batch, &flush->limits, &request, &targets);

	if (reply.status == PVFLUSH_STATUS_OK)
		reply = carry_out(flush, caller, &request, &targets);
	else
		flush_count(flush, caller, COUNT_REFUSED, 1);

	batch->stop_op = reply.stop_op;
	batch->stop_offset = reply.stop_offset;
	batch->status = reply.status;
}

static void handle_msr(void *context, struct vcpu *caller)
{
	struct flush_extension *flush = context;
	struct kvm_run *run = caller->run;
	struct pvflush_batch *batch = NULL;

	if (run->exit_reason == KVM_EXIT_X86_WRMSR && run->msr.index == HYPERCALL_MSR &&
	    run->msr.data % PVFLUSH_PAGE_SIZE == 0)
		batch = memory_at(&flush->vm->memory, run->msr.data, sizeof(*batch));

	flush_count(flush, caller, COUNT_HYPERCALLS, 1);
	/* With no batch to put a status in, the guest gets #GP. */
	run->msr.error = !batch;
	if (batch)
		serve_batch(flush, caller, batch);
	else
		flush_count(flush, caller, COUNT_REFUSED, 1);
}

static int before_run(void *context, struct vcpu *vcpu, struct error *error)
{
	struct flush_extension *flush = context;
	const struct flush_engine *engine = flush->engine;

	return engine && engine->before_run ? engine->before_run(flush, vcpu, error) : 0;
}

static void after_run(void *context, struct vcpu *vcpu, bool has_exit)
{
	struct flush_extension *flush = context;

	if (flush->engine && flush->engine->after_run)
		flush->engine->after_run(flush, vcpu, has_exit);
}

static int vcpus_created(void *context, struct error *error)
{
	struct flush_extension *flush = context;
	const struct vm *vm = flush->vm;
	uint32_t limit = vm->highest_apic_id + 1;
	uint32_t *index_of_apic_id = checked(calloc(limit, sizeof(*index_of_apic_id)));

	for (uint32_t id = 0; id < limit; id++)
		index_of_apic_id[id] = DECODE_NO_VCPU;
	for (uint32_t i = 0; i < vm->vcpu_count; i++)
		index_of_apic_id[vm->vcpus[i].apic_id] = i;
	flush->limits.index_of_apic_id = index_of_apic_id;
	flush->limits.apic_id_limit = limit;
	return flush->engine && flush->engine->start ? flush->engine->start(flush, error) : 0;
}

static const struct vm_hooks hooks = {
	.vcpus_created = vcpus_created,
	.before_run = before_run,
	.after_run = after_run,
	.handle_msr = handle_msr,
};

static uint32_t engine_features(const struct flush_engine *engine, uint32_t vcpu_count)
{
	/* Every engine puts its targets through a VM entry, which serialises them. */
	const uint32_t features = PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_SERIALISE;

	if (!engine)
		return 0;
	if (engine->cheap_from_vcpus && vcpu_count >= engine->cheap_from_vcpus)
		return features | PVFLUSH_FEATURE_CHEAP_FLUSH;
	return features;
}

static void add_cpuid_leaves(struct cpuid_table *table, uint32_t features)
{
	struct kvm_cpuid_entry2 base = {
		.function = CPUID_BASE,
		.eax = CPUID_BASE + PVFLUSH_CPUID_INFO,
	};
	struct kvm_cpuid_entry2 info = {
		.function = CPUID_BASE + PVFLUSH_CPUID_INFO,
		.eax = PVFLUSH_ABI_VERSION,
		.ebx = features,
		.ecx = HYPERCALL_MSR,
	};
	uint32_t signature[3];

	memcpy(signature, PVFLUSH_CPUID_SIGNATURE, sizeof(signature));
	base.ebx = signature[0];
	base.ecx = signature[1];
	base.edx = signature[2];
	cpuid_put(table, &base);
	cpuid_put(table, &info);
}

/* A write that KVM's MSR filter denies ends KVM_RUN, and so reaches handle_msr(). */
static int intercept_msr(int vm_fd, struct error *error)
{
	uint8_t allowed[sizeof(long)] = { 0 };
	struct kvm_enable_cap exits = {
		.cap = KVM_CAP_X86_USER_SPACE_MSR,
		.args = { KVM_MSR_EXIT_REASON_FILTER },
	};
	struct kvm_msr_filter filter = {
		.flags = KVM_MSR_FILTER_DEFAULT_ALLOW,
		.ranges = { {
			.flags = KVM_MSR_FILTER_WRITE,
			.base = HYPERCALL_MSR,
			.nmsrs = 1,
			.bitmap = allowed,
		} },
	};

	if (ioctl(vm_fd, KVM_ENABLE_CAP, &exits) || ioctl(vm_fd, KVM_X86_SET_MSR_FILTER, &filter))
		return error_errno(error, "cannot filter MSRs, which needs Linux 5.10 or later");
	return 0;
}

struct flush_extension *hypercall_attach(struct vm *vm, const struct flush_engine *engine,
					 bool reclaim, struct error *error)
{
	size_t counters_size = vm->vcpu_count * sizeof(struct flush_counters);
	struct flush_extension *flush;

	if (vm->vcpu_count > VCPU_SET_CAPACITY) {
		error_set(error, "the hypercall serves at most %u vCPUs", VCPU_SET_CAPACITY);
		return NULL;
	}
	if (intercept_msr(vm->fd, error))
		return NULL;

	flush = checked(calloc(1, sizeof(*flush)));
	flush->vm = vm;
	flush->host = host_inspect(vm->kvm_fd);
	flush->engine = engine;
	flush->counters =
		memset(checked(aligned_alloc(CACHE_LINE, counters_size)), 0, counters_size);
	backing_init(&flush->backing, &vm->memory, vm->fd, reclaim);
	flush->limits.memory = &vm->memory;
	flush->limits.features =
		engine_features(engine, vm->vcpu_count) | backing_features(&flush->backing);

	add_cpuid_leaves(&vm->cpuid, flush->limits.features);
	vm->hooks = &hooks;
	vm->hook_context = flush;
	return flush;
}
