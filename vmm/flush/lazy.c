// SPDX-License-Identifier: GPL-2.0-only
/*
 * A caller "marks" each target, and brings it out of KVM_RUN. Before the target's thread goes back
 * in, it makes KVM drop the vCPU's MMU. KVM has to load another MMU, and flush, before that vCPU
 * runs guest code again. Until KVM does so the vCPU is "armed": its flush is yet to come, so later
 * callers can leave it asleep.
 *
 * docs/design.md gives the argument in full, and tests/flush/model/lazy.pml is a model of it.
 */
#include "vmm/flush/lazy.h"

#include <asm/kvm_para.h>
#include <asm/processor-flags.h>
#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/lib/strings.h"
#include "vmm/base/msr.h"
#include "vmm/kvm/vcpu.h"

#define TSS_TYPE_BUSY 0x2

/*
 * The bits of a vCPU's run state. The state is one word, so marking a vCPU and its entry into
 * KVM_RUN are ordered one way or the other: either the marker sees INSIDE, or the vCPU's thread
 * sees MARKED.
 */
#define INSIDE	(1U << 0) /* the vCPU's thread is in KVM_RUN, or about to be */
#define MARKED	(1U << 1) /* the vCPU must drop its MMU before it next enters the guest */
#define WAITERS (1U << 2) /* some caller sleeps on the word until INSIDE is cleared */
#define FLAGS	(INSIDE | MARKED | WAITERS)
/* The higher bits count exits, so that a waiter can tell one KVM_RUN from the next. */
#define ONE_EXIT (FLAGS + 1)

/* Callers read a target's state on every flush, so each vCPU has a cache line of its own. */
struct lazy_vcpu {
	alignas(CACHE_LINE) _Atomic uint32_t run_state;
	/* While the vCPU is armed: its steal-time version in guest RAM, and the value at arming. */
	const _Atomic uint32_t *_Atomic armed_word;
	_Atomic uint32_t armed_version;
	/* The next KVM_RUN has an instruction to complete. Only the vCPU's own thread uses this. */
	bool has_exit;
};

static struct lazy_vcpu *lazy_vcpu(const struct flush_extension *flush, uint32_t index)
{
	return (struct lazy_vcpu *)flush->engine_state + index;
}

static void futex(_Atomic uint32_t *run_state, int operation, uint32_t value)
{
	syscall(SYS_futex, run_state, operation, value, NULL, NULL, 0);
}

/* Returns once the KVM_RUN that was marked, if there is one, has ended. */
static void wait_for_exit(_Atomic uint32_t *run_state)
{
	uint32_t state = atomic_load(run_state);
	uint32_t sleeping = state | WAITERS;

	/* A vCPU that is inside without a mark has been out since, and has served the mark. */
	if (!(state & INSIDE) || !(state & MARKED))
		return;

	while ((state | WAITERS) == sleeping) {
		if (state == sleeping ||
		    atomic_compare_exchange_strong(run_state, &state, sleeping))
			futex(run_state, FUTEX_WAIT_PRIVATE, sleeping);
		state = atomic_load(run_state);
	}
}

/* Sets INSIDE. False if the vCPU is marked: then serve the mark, and call enter_marked(). */
static bool try_enter(_Atomic uint32_t *run_state)
{
	uint32_t unmarked = atomic_load(run_state) & ~MARKED;

	return atomic_compare_exchange_strong(run_state, &unmarked, unmarked | INSIDE);
}

/* Sets INSIDE and clears the mark, which answers every caller that has set the mark so far. */
static void enter_marked(_Atomic uint32_t *run_state)
{
	/* Only this thread clears MARKED or sets INSIDE, so both bits are known. */
	atomic_fetch_xor(run_state, MARKED | INSIDE);
}

/* Clears INSIDE, which need not be set, and wakes the callers that wait for this exit. */
static void leave(_Atomic uint32_t *run_state)
{
	uint32_t state = atomic_load(run_state);

	while (!atomic_compare_exchange_weak(run_state, &state,
					     (state & ~(INSIDE | WAITERS)) + ONE_EXIT))
		;
	if (state & WAITERS)
		futex(run_state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/*
 * KVM raises the steal-time version after every wake-up, and before it reloads the MMU. While the
 * version stands still, the flush is yet to come.
 *
 * armed_word and armed_version may be read from different armings. That is safe too: the VM entry
 * of the later arming then comes after armed_word was read, and so after the caller's request.
 */
static bool is_armed(const struct lazy_vcpu *lazy)
{
	const _Atomic uint32_t *word = atomic_load(&lazy->armed_word);

	return word && atomic_load(&lazy->armed_version) == atomic_load(word);
}

/* Without steal time nothing would show that the vCPU has run, so it stays unarmed. */
static void arm(struct lazy_vcpu *lazy, const struct vcpu *vcpu)
{
	const _Atomic uint32_t *word;
	uint64_t msr, address;

	if (msr_read(vcpu->fd, MSR_KVM_STEAL_TIME, &msr) || !(msr & KVM_MSR_ENABLED))
		return;
	address = (msr & KVM_STEAL_VALID_BITS) + offsetof(struct kvm_steal_time, version);
	word = memory_at(&vcpu->vm->memory, address, sizeof(*word));
	if (!word)
		return;
	atomic_store(&lazy->armed_version, atomic_load(word));
	atomic_store(&lazy->armed_word, word);
}

static void disarm(struct lazy_vcpu *lazy)
{
	atomic_store(&lazy->armed_word, NULL);
}

/* KVM drops the MMU only when a control register changes. The guest never sees this change. */
static int toggle_global_pages(int fd, struct kvm_sregs2 *sregs)
{
	sregs->cr4 ^= X86_CR4_PGE;
	if (ioctl(fd, KVM_SET_SREGS2, sregs))
		return -1;
	sregs->cr4 ^= X86_CR4_PGE;
	return ioctl(fd, KVM_SET_SREGS2, sregs);
}

static int serve_mark(const struct flush_extension *flush, const struct vcpu *vcpu,
		      struct error *error)
{
	struct kvm_sregs2 sregs;

	if (ioctl(vcpu->fd, KVM_GET_SREGS2, &sregs))
		return error_errno(error, "cannot read vCPU %u's registers", vcpu->index);
	/* With paging off there is nothing to flush, and turning it on will drop the MMU. */
	if (!(sregs.cr0 & X86_CR0_PG))
		return 0;
	/*
	 * KVM reports the task register as busy, whatever the CPU holds. QEMU's emulated CPU never
	 * sets that bit itself, and with it set denies ring 3 the ports that ioperm() has granted.
	 */
	if (flush->host.is_emulated)
		sregs.tr.type &= ~TSS_TYPE_BUSY;
	if (toggle_global_pages(vcpu->fd, &sregs))
		return error_errno(error, "cannot flush vCPU %u's TLB", vcpu->index);
	arm(lazy_vcpu(flush, vcpu->index), vcpu);
	return 0;
}

static int lazy_before_run(struct flush_extension *flush, struct vcpu *vcpu, struct error *error)
{
	struct lazy_vcpu *lazy = lazy_vcpu(flush, vcpu->index);

	if (try_enter(&lazy->run_state))
		return 0;
	/*
	 * Registers must not be set in the middle of an instruction, which some kernels would then
	 * run again. With immediate_exit, KVM_RUN completes the instruction, and returns without
	 * entering the guest.
	 */
	if (lazy->has_exit) {
		__atomic_store_n(&vcpu->run->immediate_exit, 1, __ATOMIC_RELAXED);
		return 0;
	}
	if (serve_mark(flush, vcpu, error))
		return -1;
	/* The flush itself comes at VM entry, so it also serves marks made since serve_mark(). */
	enter_marked(&lazy->run_state);
	return 0;
}

static void lazy_after_run(struct flush_extension *flush, struct vcpu *vcpu, bool has_exit)
{
	struct lazy_vcpu *lazy = lazy_vcpu(flush, vcpu->index);

	lazy->has_exit = has_exit;
	disarm(lazy);
	leave(&lazy->run_state);
}

/* Returns whether the caller has to wait for @target. */
static bool mark(struct flush_extension *flush, const struct vcpu *caller, uint32_t target)
{
	struct lazy_vcpu *lazy = lazy_vcpu(flush, target);
	uint32_t before;

	if (is_armed(lazy)) {
		flush_count(flush, caller, COUNT_SKIPPED, 1);
		return false;
	}
	before = atomic_fetch_or(&lazy->run_state, MARKED);
	if (!(before & INSIDE))
		return false;
	/* Only the first caller to mark a target has to kick it. */
	if (!(before & MARKED))
		vcpu_kick(&flush->vm->vcpus[target]);
	flush_count(flush, caller, before & MARKED ? COUNT_SHARED : COUNT_KICKED, 1);
	return true;
}

/* Two callers cannot wait for each other, because a caller is never INSIDE. */
static int lazy_flush(struct flush_extension *flush, const struct vcpu *caller,
		      const struct vcpu_set *targets)
{
	uint16_t inside[VCPU_SET_CAPACITY];
	uint32_t count = 0;

	/*
	 * Order the guest's page-table writes before the reads of the versions in is_armed(). This
	 * pairs with the MMU lock, which KVM takes after it raises a version and before it reads
	 * any of the guest's page tables.
	 */
	atomic_thread_fence(memory_order_seq_cst);

	for (uint32_t i = vcpu_set_next(targets, 0); i < VCPU_SET_CAPACITY;
	     i = vcpu_set_next(targets, i + 1))
		if (mark(flush, caller, i))
			inside[count++] = (uint16_t)i;

	/* The last target kicked tends to leave last. Waiting for it first saves further sleeps. */
	while (count)
		wait_for_exit(&lazy_vcpu(flush, inside[--count])->run_state);
	return 0;
}

/* INIT turns steal time off without an exit, and would leave a vCPU armed for ever. */
static void lazy_reset(struct flush_extension *flush)
{
	for (uint32_t i = 0; i < flush->vm->vcpu_count; i++)
		disarm(lazy_vcpu(flush, i));
}

static int lazy_start(struct flush_extension *flush, struct error *error)
{
	size_t size = flush->vm->vcpu_count * sizeof(struct lazy_vcpu);

	(void)error;
	flush->engine_state = memset(checked(aligned_alloc(CACHE_LINE, size)), 0, size);
	return 0;
}

static const char *lazy_objection(const struct flush_host *host, uint32_t vcpu_count,
				  uint32_t highest_apic_id)
{
	(void)vcpu_count, (void)highest_apic_id;
	return host->has_sregs2 ? NULL : "KVM lacks KVM_CAP_SREGS2, which came with Linux 5.14";
}

const struct flush_engine lazy_engine = {
	.name = "lazy",
	.flush = lazy_flush,
	.objection = lazy_objection,
	.start = lazy_start,
	.before_run = lazy_before_run,
	.after_run = lazy_after_run,
	.reset = lazy_reset,
};

static int ignore_mark(struct flush_extension *flush, struct vcpu *vcpu, struct error *error)
{
	struct lazy_vcpu *lazy = lazy_vcpu(flush, vcpu->index);

	(void)error;
	if (!try_enter(&lazy->run_state))
		enter_marked(&lazy->run_state);
	return 0;
}

const struct flush_engine kick_only_control = {
	.name = "broken-kick",
	.flush = lazy_flush,
	.start = lazy_start,
	.before_run = ignore_mark,
	.after_run = lazy_after_run,
};
