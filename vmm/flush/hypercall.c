// SPDX-License-Identifier: GPL-2.0-only
/* How the guest finds the hypercall, and how a call is served. */
#include "vmm/flush/flush.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "shared/lib/strings.h"
#include "vmm/base/memory.h"

/* Guests learn both numbers from CPUID. No processor or hypervisor has this MSR. */
#define CPUID_BASE    (PVFLUSH_CPUID_FIRST + PVFLUSH_CPUID_STRIDE)
#define HYPERCALL_MSR 0x70766600U

const char *const flush_counter_names[] = {
	[COUNT_HYPERCALLS] = "hypercalls",     [COUNT_FLUSHES] = "flushes",
	[COUNT_REFUSED] = "refused",	       [COUNT_FAILED] = "failed",
	[COUNT_TARGETS] = "targets",	       [COUNT_KICKED] = "targets_kicked",
	[COUNT_SKIPPED] = "targets_skipped",   [COUNT_SHARED] = "shared",
	[COUNT_POPULATED] = "populated_bytes", [COUNT_DISCARDED] = "discarded_bytes",
};

static uint32_t features_of(const struct flush_engine *engine, uint32_t vcpu_count)
{
	/* Every engine has its targets outside the guest at some moment of the call. */
	const uint32_t features = PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_SERIALISE;

	if (!engine)
		return 0;
	if (engine->cheap_from_vcpus && vcpu_count >= engine->cheap_from_vcpus)
		return features | PVFLUSH_FEATURE_CHEAP_FLUSH;
	return features;
}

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

int flush_create(struct flush *flush, struct error *error)
{
	size_t size = flush->vcpu_count * sizeof(*flush->vcpus);

	if (flush->vcpu_count > VCPU_SET_CAPACITY)
		return error_set(error, "the hypercall serves at most %u vCPUs", VCPU_SET_CAPACITY);
	flush->vcpus = memset(checked(aligned_alloc(CACHE_LINE, size)), 0, size);
	flush->limits.memory = flush->backing.memory;
	flush->limits.features =
		features_of(flush->engine, flush->vcpu_count) | backing_features(&flush->backing);
	return intercept_msr(flush->vm_fd, error);
}

void flush_cpuid_leaves(const struct flush *flush,
			struct kvm_cpuid_entry2 leaves[FLUSH_CPUID_LEAVES])
{
	uint32_t signature[3];

	memcpy(signature, PVFLUSH_CPUID_SIGNATURE, sizeof(signature));
	leaves[0] = (struct kvm_cpuid_entry2){
		.function = CPUID_BASE,
		.eax = CPUID_BASE + PVFLUSH_CPUID_INFO,
		.ebx = signature[0],
		.ecx = signature[1],
		.edx = signature[2],
	};
	leaves[1] = (struct kvm_cpuid_entry2){
		.function = CPUID_BASE + PVFLUSH_CPUID_INFO,
		.eax = PVFLUSH_ABI_VERSION,
		.ebx = flush->limits.features,
		.ecx = HYPERCALL_MSR,
	};
}

struct flush_vcpu *flush_add_vcpu(struct flush *flush, uint32_t index, int vcpu_fd,
				  uint32_t apic_id, flush_kick_fn *kick, void *kick_context)
{
	struct flush_vcpu *vcpu = &flush->vcpus[index];

	vcpu->flush = flush;
	vcpu->fd = vcpu_fd;
	vcpu->index = index;
	vcpu->apic_id = apic_id;
	vcpu->kick = kick;
	vcpu->kick_context = kick_context;
	return vcpu;
}

int flush_start(struct flush *flush, struct error *error)
{
	uint32_t limit = flush->vcpus[flush->vcpu_count - 1].apic_id + 1;
	uint32_t *index_of_apic_id = checked(calloc(limit, sizeof(*index_of_apic_id)));

	for (uint32_t id = 0; id < limit; id++)
		index_of_apic_id[id] = DECODE_NO_VCPU;
	for (uint32_t i = 0; i < flush->vcpu_count; i++)
		index_of_apic_id[flush->vcpus[i].apic_id] = i;
	flush->limits.index_of_apic_id = index_of_apic_id;
	flush->limits.apic_id_limit = limit;
	return flush->engine && flush->engine->start ? flush->engine->start(flush, error) : 0;
}

int flush_before_run(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error)
{
	const struct flush_engine *engine = vcpu->flush->engine;

	return engine && engine->before_run ? engine->before_run(vcpu, run, error) : 0;
}

void flush_after_run(struct flush_vcpu *vcpu, bool has_exit)
{
	const struct flush_engine *engine = vcpu->flush->engine;

	vcpu->has_exit = has_exit;
	if (engine && engine->after_run)
		engine->after_run(vcpu);
}

static struct pvflush_reply serve_extents(struct flush_vcpu *vcpu,
					  const struct pvflush_request *request)
{
	struct backing_totals totals = { 0 };
	struct pvflush_reply reply =
		backing_serve(&vcpu->flush->backing, vcpu->fd, request, &totals);

	flush_count(vcpu, COUNT_POPULATED, totals.populated);
	flush_count(vcpu, COUNT_DISCARDED, totals.discarded);
	if (reply.status != PVFLUSH_STATUS_OK && reply.status != PVFLUSH_STATUS_AGAIN)
		flush_count(vcpu, COUNT_FAILED, 1);
	return reply;
}

/* All of a batch's flushes are one flush, after its resets and before anything else. */
static struct pvflush_reply carry_out(struct flush_vcpu *vcpu,
				      const struct pvflush_request *request,
				      const struct vcpu_set *targets)
{
	const struct flush_engine *engine = vcpu->flush->engine;
	uint32_t target_count = vcpu_set_size(targets);

	if (request->has_reset && engine->reset)
		engine->reset(vcpu->flush);
	if (request->has_flush && target_count) {
		if (engine->flush(vcpu, targets)) {
			flush_count(vcpu, COUNT_FAILED, 1);
			return (struct pvflush_reply){ .status = PVFLUSH_STATUS_HOST_ERROR };
		}
		flush_count(vcpu, COUNT_FLUSHES, 1);
		flush_count(vcpu, COUNT_TARGETS, target_count);
	}
	return serve_extents(vcpu, request);
}

static void serve(struct flush_vcpu *vcpu, struct pvflush_batch *batch)
{
	struct pvflush_request request;
	struct vcpu_set targets;
	struct pvflush_reply reply = decode_batch(batch, &vcpu->flush->limits, &request, &targets);

	if (reply.status == PVFLUSH_STATUS_OK)
		reply = carry_out(vcpu, &request, &targets);
	else
		flush_count(vcpu, COUNT_REFUSED, 1);

	batch->stop_op = reply.stop_op;
	batch->stop_offset = reply.stop_offset;
	batch->status = reply.status;
}

void flush_handle_msr(struct flush_vcpu *vcpu, struct kvm_run *run)
{
	struct pvflush_batch *batch = NULL;

	if (run->exit_reason == KVM_EXIT_X86_WRMSR && run->msr.index == HYPERCALL_MSR &&
	    run->msr.data % PVFLUSH_PAGE_SIZE == 0)
		batch = memory_at(vcpu->flush->limits.memory, run->msr.data, sizeof(*batch));

	flush_count(vcpu, COUNT_HYPERCALLS, 1);
	/* With no batch to put a status in, the guest gets #GP. */
	run->msr.error = !batch;
	if (batch)
		serve(vcpu, batch);
	else
		flush_count(vcpu, COUNT_REFUSED, 1);
}

uint64_t flush_total(const struct flush *flush, enum flush_counter counter)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < flush->vcpu_count; i++)
		sum += atomic_load_explicit(&flush->vcpus[i].counters[counter],
					    memory_order_relaxed);
	return sum;
}
