// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lazy engine, which works under every kind of paging.
 *
 * A marked vCPU's own thread makes KVM drop its MMU, which KVM then has to
 * reload, with a flush, before the vCPU runs guest code again. Until that
 * happens the vCPU is "armed", and later flushes leave it asleep.
 * docs/engines.md gives the argument in full, and tests/flush/model/lazy.pml a model.
 */
#include <asm/kvm_para.h>
#include <asm/processor-flags.h>
#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vmm/base/memory.h"
#include "vmm/base/msr.h"
#include "vmm/flush/flush.h"

#define TSS_TYPE_BUSY 0x2

/*
 * A vCPU's thread passes a gate on its way into KVM_RUN. Any thread can mark the
 * gate; a marked vCPU is brought out, and cannot go back in without seeing the mark.
 * The gate is one word, so marking and entering are ordered one way or the other:
 * either the marker sees INSIDE, or the vCPU's thread sees MARKED.
 */
#define INSIDE	(1U << 0)
#define MARKED	(1U << 1)
#define WAITERS (1U << 2)
#define FLAGS	(INSIDE | MARKED | WAITERS)
/* The bits above count exits, so that a waiter can tell one KVM_RUN from the next. */
#define ONE_EXIT (FLAGS + 1)

static void futex(_Atomic uint32_t *gate, int operation, uint32_t value)
{
	syscall(SYS_futex, gate, operation, value, NULL, NULL, 0);
}

/* Returns once the KVM_RUN that was marked, if there is one, has ended. */
static void gate_wait(_Atomic uint32_t *gate)
{
	uint32_t state = atomic_load(gate);
	uint32_t sleeping = state | WAITERS;

	/* Inside without a mark: it has been out since, and has seen the mark. */
	if (!(state & INSIDE) || !(state & MARKED))
		return;

	while ((state | WAITERS) == sleeping) {
		if (state == sleeping || atomic_compare_exchange_strong(gate, &state, sleeping))
			futex(gate, FUTEX_WAIT_PRIVATE, sleeping);
		state = atomic_load(gate);
	}
}

/* False if the gate is marked: do what the mark stands for, then gate_enter_marked(). */
static bool gate_try_enter(_Atomic uint32_t *gate)
{
	uint32_t unmarked = atomic_load(gate) & ~MARKED;

	return atomic_compare_exchange_strong(gate, &unmarked, unmarked | INSIDE);
}

/* Clears the mark, which answers everyone who has set it up to this moment. */
static void gate_enter_marked(_Atomic uint32_t *gate)
{
	/* Only this thread clears MARKED or sets INSIDE, so both bits are known. */
	atomic_fetch_xor(gate, MARKED | INSIDE);
}

/* Harmless if the thread had not entered. */
static void gate_leave(_Atomic uint32_t *gate)
{
	uint32_t state = atomic_load(gate);

	while (!atomic_compare_exchange_weak(gate, &state,
					     (state & ~(INSIDE | WAITERS)) + ONE_EXIT))
		;
	if (state & WAITERS)
		futex(gate, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/*
 * KVM raises the steal-time version after every wake-up, and before it reloads
 * the MMU. While the version stands still, the flush is yet to come.
 *
 * The two fields may be from different armings. That is safe too: the later
 * arming's entry then comes after the first load, and so after the request.
 */
static bool is_armed(struct flush_vcpu *vcpu)
{
	const _Atomic uint32_t *word = atomic_load(&vcpu->armed_word);

	return word && atomic_load(&vcpu->armed_version) == atomic_load(word);
}

/* Without steal time nothing would show that the vCPU has run, so it stays unarmed. */
static void arm(struct flush_vcpu *vcpu)
{
	const _Atomic uint32_t *word;
	uint64_t msr, address;

	if (msr_read(vcpu->fd, MSR_KVM_STEAL_TIME, &msr) || !(msr & KVM_MSR_ENABLED))
		return;
	address = (msr & KVM_STEAL_VALID_BITS) + offsetof(struct kvm_steal_time, version);
	word = memory_at(vcpu->flush->limits.memory, address, sizeof(*word));
	if (!word)
		return;
	atomic_store(&vcpu->armed_version, atomic_load(word));
	atomic_store(&vcpu->armed_word, word);
}

static void disarm(struct flush_vcpu *vcpu)
{
	atomic_store(&vcpu->armed_word, NULL);
}

/* KVM resets the MMU only for a control register that changes; the guest never sees this one. */
static int toggle_global_pages(int fd, struct kvm_sregs2 *sregs)
{
	sregs->cr4 ^= X86_CR4_PGE;
	if (ioctl(fd, KVM_SET_SREGS2, sregs))
		return -1;
	sregs->cr4 ^= X86_CR4_PGE;
	return ioctl(fd, KVM_SET_SREGS2, sregs);
}

static int serve_mark(struct flush_vcpu *vcpu, struct error *error)
{
	struct kvm_sregs2 sregs;

	if (ioctl(vcpu->fd, KVM_GET_SREGS2, &sregs))
		return error_errno(error, "cannot read vCPU %u's registers", vcpu->index);
	/* No translation is in use, and turning paging on will reset the MMU. */
	if (!(sregs.cr0 & X86_CR0_PG))
		return 0;
	/*
	 * KVM reports the task register as busy whatever the CPU holds. QEMU's CPU never holds
	 * that, and once given it, denies ring 3 the ports that ioperm() has granted.
	 */
	if (vcpu->flush->host.is_emulated)
		sregs.tr.type &= ~TSS_TYPE_BUSY;
	if (toggle_global_pages(vcpu->fd, &sregs))
		return error_errno(error, "cannot flush vCPU %u's TLB", vcpu->index);
	arm(vcpu);
	return 0;
}

static int lazy_before_run(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error)
{
	if (gate_try_enter(&vcpu->gate))
		return 0;
	/*
	 * Registers must not be set in mid-instruction: some kernels then run it again.
	 * This KVM_RUN completes it, and returns without entering the guest.
	 */
	if (vcpu->has_exit) {
		__atomic_store_n(&run->immediate_exit, 1, __ATOMIC_RELAXED);
		return 0;
	}
	if (serve_mark(vcpu, error))
		return -1;
	/* The flush itself comes at entry, so it also serves marks made in the meantime. */
	gate_enter_marked(&vcpu->gate);
	return 0;
}

static void lazy_after_run(struct flush_vcpu *vcpu)
{
	disarm(vcpu);
	gate_leave(&vcpu->gate);
}

/* Returns whether the caller has to wait for @target. */
static bool mark(struct flush_vcpu *caller, struct flush_vcpu *target)
{
	uint32_t before;

	if (is_armed(target)) {
		flush_count(caller, COUNT_SKIPPED, 1);
		return false;
	}
	before = atomic_fetch_or(&target->gate, MARKED);
	if (!(before & INSIDE))
		return false;
	/* The first marker does the kicking. */
	if (!(before & MARKED))
		target->kick(target->kick_context);
	flush_count(caller, before & MARKED ? COUNT_SHARED : COUNT_KICKED, 1);
	return true;
}

/* Two callers cannot wait for each other: a caller is outside its own gate. */
static int lazy_flush(struct flush_vcpu *caller, const struct vcpu_set *targets)
{
	struct flush_vcpu *vcpus = caller->flush->vcpus;
	uint16_t inside[VCPU_SET_CAPACITY];
	uint32_t count = 0;

	/*
	 * The guest's page-table writes go before the reads of the versions. This pairs
	 * with the MMU lock, which KVM takes after it raises a version and before it
	 * reads any of the guest's page tables.
	 */
	atomic_thread_fence(memory_order_seq_cst);

	for (uint32_t i = vcpu_set_next(targets, 0); i < VCPU_SET_CAPACITY;
	     i = vcpu_set_next(targets, i + 1))
		if (mark(caller, &vcpus[i]))
			inside[count++] = (uint16_t)i;

	/* The last one kicked tends to be the last one out, which makes this one sleep. */
	while (count)
		gate_wait(&vcpus[inside[--count]].gate);
	return 0;
}

/* INIT turns steal time off without an exit, and would leave a vCPU armed for ever. */
static void lazy_reset(struct flush *flush)
{
	for (uint32_t i = 0; i < flush->vcpu_count; i++)
		disarm(&flush->vcpus[i]);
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
	.before_run = lazy_before_run,
	.after_run = lazy_after_run,
	.reset = lazy_reset,
};

static int ignore_mark(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error)
{
	(void)run;
	(void)error;
	if (!gate_try_enter(&vcpu->gate))
		gate_enter_marked(&vcpu->gate);
	return 0;
}

/* The lazy engine without its flush: shows that leaving KVM_RUN is not what does the work. */
const struct flush_engine kick_only_control = {
	.name = "broken-kick",
	.flush = lazy_flush,
	.before_run = ignore_mark,
	.after_run = lazy_after_run,
};

static int flush_nothing(struct flush_vcpu *caller, const struct vcpu_set *targets)
{
	(void)caller;
	(void)targets;
	return 0;
}

const struct flush_engine no_flush_control = {
	.name = "broken-none",
	.flush = flush_nothing,
};
