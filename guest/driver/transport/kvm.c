// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/sched/isolation.h>
#include <linux/timer.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include <asm/asm.h>
#include <asm/kvm_para.h>

#include "core/features.h"
#include "core/support.h"
#include "transport/cpuid.h"
#include "transport/kvm.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define timer_delete_sync del_timer_sync
#endif

#define XEN_SIGNATURE  "XenVMMXenVMM"
#define PROBE_INTERVAL (2 * HZ)

/* Set once, at load. If may_call is false, why_never says why. */
static bool may_call;
static struct reason why_never;

static bool uses_vmmcall;

/* The PVFLUSH_FEATURE_* bits of the host's latest answer, or 0 if the module gave none. */
static u32 last_offer;
/* The offer on which the features rely, or 0 while the transport is not in use. */
static u32 promised;

/* A RESET that fails leaves the feature flush off while the offer stays, so the timer tries again. */
static bool reset_failed;

static DEFINE_PER_CPU(struct timer_list, probe_timer);
static unsigned long next_probe;
static int hotplug_state;

static void reconsider(struct work_struct *work)
{
	features_reconsider();
}

static DECLARE_WORK(reconsider_work, reconsider);

/*
 * Sets @rax to the host's answer, and leaves it as it is if @instruction faults. The exit orders
 * every earlier store, and the asm is a compiler barrier. If the guest uses Hyper-V's hypercalls,
 * a KVM without the module reads RCX as the code of one, and refuses 0.
 */
#define RUN_HYPERCALL(instruction, rax, argument)                    \
	asm volatile("1: " instruction "\n2:\n" _ASM_EXTABLE(1b, 2b) \
		     : "+a"(rax)                                     \
		     : "b"(argument), "c"(0UL)                       \
		     : "memory")

/* Returns false if the instruction faulted. No answer of a host equals the call's number. */
static bool try_instruction(bool vmmcall, u64 argument, u64 *answer)
{
	u64 rax = PVFLUSH_KVM_NUMBER;

	if (vmmcall)
		RUN_HYPERCALL("vmmcall", rax, argument);
	else
		RUN_HYPERCALL("vmcall", rax, argument);
	*answer = rax;
	return rax != PVFLUSH_KVM_NUMBER;
}

/*
 * A guest that has migrated to the other vendor's CPU needs the other instruction. KVM then raises
 * #UD, or tries to rewrite the instruction, which is a page fault in read-only code.
 */
static u64 call_kvm(u64 argument)
{
	bool vmmcall = READ_ONCE(uses_vmmcall);
	u64 answer;

	if (!try_instruction(vmmcall, argument, &answer) &&
	    try_instruction(!vmmcall, argument, &answer))
		WRITE_ONCE(uses_vmmcall, !vmmcall);
	return answer;
}

static u32 offer_of(u64 answer)
{
	return PVFLUSH_KVM_IS_ANSWER(answer) ? PVFLUSH_KVM_FEATURES(answer) : 0;
}

/*
 * Any call that sees the offer change has the features updated afterwards. That holds within an
 * update too, whose earlier steps saw the old offer. The freezable queue keeps out of a suspend.
 */
static u64 call_module(u64 argument)
{
	u64 answer = call_kvm(argument);
	u32 offer = offer_of(answer);

	if (READ_ONCE(last_offer) != offer && xchg(&last_offer, offer) != offer)
		queue_work(system_freezable_wq, &reconsider_work);
	return answer;
}

static bool kvm_is_requested(void)
{
	return features_get_switch(SWITCH_HOST_MODULE);
}

static u32 kvm_probe(struct reason *why)
{
	u64 answer;

	if (!may_call) {
		*why = why_never;
		return 0;
	}

	answer = call_module(PVFLUSH_KVM_PROBE);
	if (!PVFLUSH_KVM_IS_ANSWER(answer))
		return refuse(why, 0, "the host has not loaded pvflush_host, or has it off");
	if (PVFLUSH_KVM_STATUS(answer) == PVFLUSH_STATUS_UNCERTAIN_IDS)
		return refuse(why, 0, "pvflush_host cannot be sure of this VM's APIC ids");
	if (!offer_of(answer))
		return refuse(why, 0, "pvflush_host refuses this VM, with status %u",
			      PVFLUSH_KVM_STATUS(answer));
	/* This refusal stops the transport, which the same update then starts on the new offer. */
	if (promised && offer_of(answer) != promised)
		return refuse(why, 0, "the host's offer has changed");
	return offer_of(answer);
}

static int kvm_start(struct reason *why)
{
	promised = kvm_probe(why);
	return promised ? 0 : -ENODEV;
}

static void kvm_stop(void)
{
	promised = 0;
}

static bool kvm_submit(struct pvflush_batch *batch)
{
	u64 answer = call_module(__pa(batch));

	/* A host with another offer may have flushed without serialising. */
	if (offer_of(answer) != promised)
		return false;

	batch->status = PVFLUSH_KVM_STATUS(answer);
	if (batch->status != PVFLUSH_STATUS_OK && batch->ops[0].type == PVFLUSH_OP_RESET)
		WRITE_ONCE(reset_failed, true);
	return true;
}

/*
 * A deferrable timer fires only on a CPU that is awake anyway. Each CPU has one, since any of them
 * may be the only one at work. Two that fire together may both probe, which does no harm.
 */
static void probe_if_due(struct timer_list *timer)
{
	if (features_get_switch(SWITCH_HYPERCALL) && kvm_is_requested() &&
	    time_after_eq(jiffies, READ_ONCE(next_probe))) {
		WRITE_ONCE(next_probe, jiffies + PROBE_INTERVAL);
		call_module(PVFLUSH_KVM_PROBE);
		if (xchg(&reset_failed, false))
			queue_work(system_freezable_wq, &reconsider_work);
	}
	mod_timer(timer, jiffies + PROBE_INTERVAL);
}

/* Runs on @cpu, as stop_timer() does. Isolated CPUs are left alone. */
static int start_timer(unsigned int cpu)
{
	struct timer_list *timer = per_cpu_ptr(&probe_timer, cpu);

	timer_setup(timer, probe_if_due, TIMER_DEFERRABLE | TIMER_PINNED);
	if (housekeeping_cpu(cpu, HK_TYPE_TIMER))
		mod_timer(timer, jiffies + PROBE_INTERVAL);
	return 0;
}

static int stop_timer(unsigned int cpu)
{
	timer_delete_sync(per_cpu_ptr(&probe_timer, cpu));
	return 0;
}

/* To another hypervisor, the call's number may mean anything. */
static int check_host_is_kvm(struct reason *why)
{
	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR) || !cpuid_base_hypervisor(KVM_SIGNATURE, 0))
		return refuse(why, -ENODEV, "this machine is no guest of KVM");
	/* A KVM that imitates Xen takes every hypercall for Xen's, and hands it to the VMM. */
	if (cpuid_base_hypervisor(XEN_SIGNATURE, 0))
		return refuse(why, -ENODEV, "the VMM imitates Xen");
	return 0;
}

static void kvm_transport_init(void)
{
	may_call = !support_check_kernel(&why_never) && !check_host_is_kvm(&why_never);
	if (!may_call)
		return;

	uses_vmmcall = boot_cpu_has(X86_FEATURE_VMMCALL);
	next_probe = jiffies;
	hotplug_state =
		cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pvflush:kvm", start_timer, stop_timer);
	if (hotplug_state < 0)
		pr_warn("a host module that comes later will not be found (error %d)\n",
			hotplug_state);
}

/* The features have stopped for good, so only the timers can still queue the work. */
static void kvm_transport_exit(void)
{
	if (hotplug_state > 0)
		cpuhp_remove_state(hotplug_state);
	cancel_work_sync(&reconsider_work);
}

const struct transport kvm_transport = {
	.name = "kvm",
	.description = "the host's pvflush_host module serves the hypercall",
	.init = kvm_transport_init,
	.exit = kvm_transport_exit,
	.is_requested = kvm_is_requested,
	.probe = kvm_probe,
	.start = kvm_start,
	.stop = kvm_stop,
	.submit = kvm_submit,
};
