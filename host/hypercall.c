// SPDX-License-Identifier: GPL-2.0-only
/*
 * A call runs on the calling vCPU's thread, which holds kvm->srcu and may sleep. It reads one page
 * of the caller's memory, writes only RAX, and reaches only vCPUs of the caller's struct kvm.
 */
#include <linux/kvm_host.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "confidential.h"
#include "counters.h"
#include "hypercall.h"
#include "shared/abi/batch_checker.h"
#include "shared/kernel/hooks.h"
#include "shared/kernel/kernel_types.h"
#include "targets.h"

/* HV_STATUS_INVALID_HYPERCALL_CODE, whose header differs from one series to the next. */
#define HYPERV_UNKNOWN_CALL 2

/* The working memory of one call. It is too large for the stack. */
struct call {
	struct kvm_vcpu *caller;
	gfn_t batch_frame;
	bool are_ids_certain;
	struct pvflush_request request;
	struct targets targets;
};

DEFINE_KERNEL_CALL(int, kvm_vcpu_read_guest_page,
		   (struct kvm_vcpu * vcpu, gfn_t gfn, void *data, int offset, int len));

static struct hook_set *installed;
static u32 offered_features;

/*
 * Each CPU keeps the memory of its last call, because init_on_alloc makes an allocation cost more
 * than the rest of a call. A call can sleep or move, so it takes the memory out while it runs.
 */
static DEFINE_PER_CPU(struct call *, spare_call);

static struct call *take_call(void)
{
	return this_cpu_xchg(spare_call, NULL) ?:
		       kvmalloc(sizeof(struct call), GFP_KERNEL | __GFP_NOWARN);
}

static void put_call(struct call *call)
{
	if (this_cpu_cmpxchg(spare_call, NULL, call))
		kvfree(call);
}

void hypercall_free_memory(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(spare_call, cpu));
}

/*
 * A page fault could wait without limit, for a userfaultfd or a network, and a livepatch would wait
 * for the call. So a page that is not resident is refused. The guest has only just written its batch.
 */
static bool read_batch(void *context, void *to, u32 offset, u32 size)
{
	const struct call *call = context;
	int error;

	pagefault_disable();
	error = kernel_call(kvm_vcpu_read_guest_page)(call->caller, call->batch_frame, to,
						      (int)offset, (int)size);
	pagefault_enable();
	return !error;
}

static u32 find_targets(void *context, const struct pvflush_batch *copy)
{
	struct call *call = context;

	call->are_ids_certain = targets_find(call->caller->kvm, copy, &call->targets);
	return call->targets.count;
}

/* No extent is served, so any well-formed one may go on to be refused as UNSUPPORTED. */
static bool is_ram(void *context, u64 start, u64 length)
{
	return true;
}

static enum pvflush_status check_batch(struct call *call, gpa_t address)
{
	static const struct pvflush_checker_ops ops = { read_batch, find_targets, is_ram };
	enum pvflush_status status;

	if (address % PVFLUSH_PAGE_SIZE)
		return PVFLUSH_STATUS_BAD_ADDRESS;

	call->batch_frame = gpa_to_gfn(address);
	call->are_ids_certain = true;
	status = pvflush_batch_check(&ops, call, PVFLUSH_FEATURE_FLUSH, &call->request).status;
	if (!call->are_ids_certain)
		return PVFLUSH_STATUS_UNCERTAIN_IDS;
	/* The checker fails in this way only if a read does. */
	return status == PVFLUSH_STATUS_HOST_ERROR ? PVFLUSH_STATUS_BAD_ADDRESS : status;
}

static enum pvflush_status probe(struct call *call)
{
	struct pvflush_batch *empty = &call->request.batch;

	empty->first_vcpu = 0;
	empty->set_words = 0;
	if (!targets_find(call->caller->kvm, empty, &call->targets))
		return PVFLUSH_STATUS_UNCERTAIN_IDS;
	return PVFLUSH_STATUS_OK;
}

/* RESET needs no work, since the module keeps no record of any TLB. */
static struct outcome serve_batch(struct call *call, gpa_t address)
{
	struct outcome outcome = { .status = check_batch(call, address) };

	if (outcome.status == PVFLUSH_STATUS_OK && call->request.has_flush) {
		outcome.flushed_vcpus = call->targets.count;
		outcome.interrupted_cpus = targets_flush(&call->targets);
	}
	return outcome;
}

static struct outcome serve(struct kvm_vcpu *caller)
{
	unsigned long argument = caller->arch.regs[VCPU_REGS_RBX];
	struct outcome outcome = {};
	struct call *call;

	if (is_confidential(caller))
		return (struct outcome){ PVFLUSH_STATUS_CONFIDENTIAL_GUEST };
	/* A nested guest's addresses and ids are its own hypervisor's, and mean nothing here. */
	if (caller->arch.hflags & HF_GUEST_MASK)
		return (struct outcome){ PVFLUSH_STATUS_NESTED_CALLER };

	call = take_call();
	if (!call)
		return (struct outcome){ PVFLUSH_STATUS_HOST_ERROR };
	call->caller = caller;
	if (argument == PVFLUSH_KVM_PROBE)
		outcome.status = probe(call);
	else
		outcome = serve_batch(call, argument);
	put_call(call);
	return outcome;
}

static u32 features_after(enum pvflush_status status)
{
	switch (status) {
	case PVFLUSH_STATUS_CONFIDENTIAL_GUEST:
	case PVFLUSH_STATUS_NESTED_CALLER:
	case PVFLUSH_STATUS_UNCERTAIN_IDS:
		return 0;
	default:
		return READ_ONCE(offered_features);
	}
}

/*
 * Only calls with our number in RAX and 0 in RCX come here, so that KVM's own hypercalls stay cheap.
 * For a guest that has enabled Hyper-V's hypercalls, KVM takes the number from RCX. It refuses 0 at
 * once, whereas a real call may wait for a page fault, and a livepatch would wait for this wrapper.
 *
 * KVM goes first, and moves the guest past the instruction. The call is ours only if KVM then says
 * that it does not know the number. So KVM has checked that the caller is in ring 0, and neither
 * Xen's emulation nor a later KVM has a use for the call.
 */
DEFINE_HOOK(int, kvm_emulate_hypercall, (struct kvm_vcpu * vcpu), (vcpu))
{
	unsigned long *registers = vcpu->arch.regs;
	int result = call_original(kvm_emulate_hypercall)(vcpu);
	unsigned long rax = registers[VCPU_REGS_RAX];
	struct outcome outcome;

	if (rax != -KVM_ENOSYS && rax != HYPERV_UNKNOWN_CALL)
		return result;

	outcome = serve(vcpu);
	counters_record(vcpu->vcpu_id, &outcome);
	/* KVM keeps RAX nowhere else, and loads it from here at each entry. */
	registers[VCPU_REGS_RAX] =
		PVFLUSH_KVM_ANSWER(features_after(outcome.status), outcome.status);
	return result;
}

int hypercall_start(u32 features, struct reason *why)
{
	static const struct symbol read = KERNEL_FUNCTION(kvm_vcpu_read_guest_page);
	static const struct hook hooks[] = { HOOK(kvm_emulate_hypercall), {} };
	static const struct layout layouts[] = {
		OFFSET_OF(kvm_vcpu, arch),
		OFFSET_OF(kvm_vcpu, kvm),
		OFFSET_OF(kvm_vcpu_arch, guest_state_protected),
		OFFSET_OF(kvm_vcpu_arch, hflags),
		OFFSET_OF(kvm_vcpu_arch, regs),
		{},
	};
	static const struct hook_condition has_our_number = {
		offsetof(struct kvm_vcpu, arch.regs[VCPU_REGS_RAX]), { PVFLUSH_KVM_NUMBER, 0 }
	};
	int error;

	static_assert(VCPU_REGS_RCX == VCPU_REGS_RAX + 1);
	WRITE_ONCE(offered_features, features);
	if (installed)
		return 0;
	error = symbols_bind(&read, 1, why) ?: kernel_types_check_layouts(layouts, why);
	if (error)
		return error;
	return targets_bind(why) ?: hooks_install_if(hooks, has_our_number, &installed, why);
}

void hypercall_stop(void)
{
	if (installed)
		hooks_remove(installed);
	installed = NULL;
}
