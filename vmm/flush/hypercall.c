// SPDX-License-Identifier: GPL-2.0-only
/* The guest's side of the hypercall: how it is found, and how a call is served. */
#include "vmm/flush/hypercall.h"

#include <string.h>
#include <sys/ioctl.h>

#include "vmm/backing.h"
#include "shared/lib/error.h"
#include "vmm/flush/engine.h"
#include "vmm/memory.h"

/* Guests learn both numbers from CPUID. No processor or hypervisor has this MSR. */
#define CPUID_BASE    (PVFLUSH_CPUID_FIRST + PVFLUSH_CPUID_STRIDE)
#define HYPERCALL_MSR 0x70766600U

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

int hypercall_intercept(int vm_fd, struct error *error)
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

static struct reply serve_extents(struct flush_vcpu *vcpu, const struct request *request)
{
	struct backing_totals totals = { 0 };
	struct reply reply = backing_serve(vcpu->flush->config.backing, vcpu->fd, request, &totals);

	flush_count(vcpu, COUNT_POPULATED, totals.populated);
	flush_count(vcpu, COUNT_DISCARDED, totals.discarded);
	if (reply.status != PVFLUSH_STATUS_OK && reply.status != PVFLUSH_STATUS_AGAIN)
		flush_count(vcpu, COUNT_FAILED, 1);
	return reply;
}

/* All of a batch's flushes are one flush, after its resets and before anything else. */
static struct reply carry_out(struct flush_vcpu *vcpu, const struct request *request)
{
	const struct flush_engine *engine = vcpu->flush->engine;
	uint32_t targets = vcpu_set_size(&request->targets);

	if (request->reset && engine->reset)
		engine->reset(vcpu->flush);
	if (request->flush && targets) {
		if (engine->flush(vcpu, &request->targets)) {
			flush_count(vcpu, COUNT_FAILED, 1);
			return (struct reply){ .status = PVFLUSH_STATUS_HOST_ERROR };
		}
		flush_count(vcpu, COUNT_FLUSHES, 1);
		flush_count(vcpu, COUNT_TARGETS, targets);
	}
	return serve_extents(vcpu, request);
}

static void serve(struct flush_vcpu *vcpu, struct pvflush_batch *batch)
{
	struct request request;
	struct reply reply = decode_batch(batch, &vcpu->flush->limits, &request);

	if (reply.status == PVFLUSH_STATUS_OK)
		reply = carry_out(vcpu, &request);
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
		batch = memory_at(vcpu->flush->config.memory, run->msr.data, sizeof(*batch));

	flush_count(vcpu, COUNT_HYPERCALLS, 1);
	/* With no batch to put a status in, the guest gets #GP. */
	run->msr.error = !batch;
	if (batch)
		serve(vcpu, batch);
	else
		flush_count(vcpu, COUNT_REFUSED, 1);
}
