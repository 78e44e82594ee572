// SPDX-License-Identifier: GPL-2.0-only
/*
 * KVM serves Hyper-V's flush call without an exit to the VMM. KVM notes a flush for each vCPU that
 * is named, which the vCPU carries out before it next runs guest code, and waits for the running
 * vCPUs to leave guest mode. A halted vCPU stays halted.
 *
 * The call works only while the VM has a "guest OS id". If Linux has detected Hyper-V, Linux has
 * set the id, and the driver leaves it alone. If Linux has detected KVM, the driver sets the id.
 * While an id is set, KVM reads every hypercall as one of Hyper-V's, so KVM's own hypercalls fail
 * without their callers noticing. This transport is therefore unusable while anything needs them.
 */
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/reboot.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/version.h>

#include <asm/kvm_para.h>
#include <asm/mshyperv.h>

#include "core/features.h"
#include "shared/kernel/symbols.h"
#include "transport/cpuid.h"
#include "transport/hyperv.h"

#define INTERFACE_SIGNATURE 0x31237648 /* "Hv#1" */

/* A set of virtual processors (VPs) has up to 64 banks of 64. */
#define BANK_VPS   64U
#define MAX_BANKS  64U
#define UNKNOWN_VP U32_MAX

/* The input may not cross a page. kmalloc() aligns a power of two to its size. */
#define INPUT_SIZE roundup_pow_of_two(sizeof(struct hv_tlb_flush_ex) + MAX_BANKS * sizeof(u64))

static DEFINE_PER_CPU(struct hv_tlb_flush_ex *, cpu_input);
static DEFINE_PER_CPU(u32, cpu_vp) = UNKNOWN_VP;
static int hotplug_state;
static bool linux_makes_calls;
static bool id_is_ours;

/* Set by the notifiers at the end of this file. */
static bool ptp_kvm_going;
static bool system_going_down;

static bool linux_uses_hyperv(void)
{
	return IS_ENABLED(CONFIG_HYPERV) && hv_is_hyperv_initialized();
}

static bool flush_is_offered(void)
{
	const u32 msrs = HV_MSR_HYPERCALL_AVAILABLE | HV_MSR_VP_INDEX_AVAILABLE;
	const u32 calls =
		HV_X64_REMOTE_TLB_FLUSH_RECOMMENDED | HV_X64_EX_PROCESSOR_MASKS_RECOMMENDED;

	/*
	 * The interface's signature identifies Hyper-V. QEMU lets users change the vendor's name.
	 */
	return boot_cpu_has(X86_FEATURE_HYPERVISOR) &&
	       cpuid_eax(HYPERV_CPUID_VENDOR_AND_MAX_FUNCTIONS) >= HYPERV_CPUID_ENLIGHTMENT_INFO &&
	       cpuid_eax(HYPERV_CPUID_INTERFACE) == INTERFACE_SIGNATURE &&
	       (cpuid_eax(HYPERV_CPUID_FEATURES) & msrs) == msrs &&
	       (cpuid_eax(HYPERV_CPUID_ENLIGHTMENT_INFO) & calls) == calls;
}

static int check_kvm_hypercalls_unused(struct reason *why)
{
	/* The features that make KVM's hypercalls, under the names that turn them off in QEMU. */
	static const struct {
		unsigned int bit;
		const char *name;
	} users[] = {
		{ KVM_FEATURE_PV_SEND_IPI, "kvm-pv-ipi" },
		{ KVM_FEATURE_PV_UNHALT, "kvm-pv-unhalt" },
		{ KVM_FEATURE_PV_SCHED_YIELD, "kvm-pv-sched-yield" },
	};
	u32 base = cpuid_base_hypervisor(KVM_SIGNATURE, 0);
	u32 offered = base ? cpuid_eax(base | KVM_CPUID_FEATURES) : 0;

	/* Hyper-V itself takes calls only through a page that Linux sets up. */
	if (!base)
		return refuse(why, -ENODEV, "Linux has not set Hyper-V up, and this is not KVM");

	for (size_t i = 0; i < ARRAY_SIZE(users); i++)
		if (offered & BIT(users[i].bit))
			return refuse(
				why, -EBUSY,
				"Hyper-V's hypercalls would break %s; turn that off in the VMM",
				users[i].name);

	/* If look-ups did not work, ptp_kvm would seem to be absent. */
	if (symbols_open(why))
		return -ENOENT;
	/* A module's symbols appear before MODULE_STATE_COMING, but outlast MODULE_STATE_GOING. */
	if (!READ_ONCE(ptp_kvm_going) && symbol_exists("ptp_kvm_gettime"))
		return refuse(why, -EBUSY, "Hyper-V's hypercalls would break the ptp_kvm clock");
	return 0;
}

static bool hyperv_is_requested(void)
{
	return features_get_switch(SWITCH_HYPERV);
}

static u32 hyperv_probe(struct reason *why)
{
	if (cpuid_base_hypervisor(PVFLUSH_CPUID_SIGNATURE, 0))
		return refuse(why, 0, "the VMM has the pvflush hypercall, which does more");
	if (!flush_is_offered())
		return refuse(why, 0, "the VMM does not offer the Hyper-V flush (hv-tlbflush)");
	/* On Intel, KVM 6.1 flushes only the nested guest of a vCPU that is running one. */
	if (boot_cpu_has(X86_FEATURE_VMX))
		return refuse(
			why, 0,
			"a Hyper-V flush can miss a CPU that runs a VM; turn vmx off in the VMM");
	if (READ_ONCE(system_going_down))
		return refuse(why, 0, "the system is about to sleep or restart");
	if (!linux_uses_hyperv() && check_kvm_hypercalls_unused(why))
		return 0;

	/* Cheap, since the host's kernel only marks each sleeping vCPU. */
	return PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_CHEAP_FLUSH;
}

static bool batch_names(const struct pvflush_batch *batch, int cpu)
{
	u32 bit = cpu_physical_id(cpu) - batch->first_vcpu;

	return bit / 64 < batch->set_words && (batch->vcpus[bit / 64] & BIT_ULL(bit % 64));
}

/* Returns how many banks it filled, or 0 if all VPs are to be flushed, which is always safe. */
static u64 fill_banks(struct hv_vpset *set, const struct pvflush_batch *batch)
{
	u32 banks = 0;
	int cpu;

	for_each_online_cpu(cpu) {
		u32 vp = READ_ONCE(per_cpu(cpu_vp, cpu));

		if (!batch_names(batch, cpu))
			continue;

		/* A CPU is online shortly before learn_vp() has run on it. */
		if (vp >= MAX_BANKS * BANK_VPS)
			return 0;

		while (banks <= vp / BANK_VPS)
			set->bank_contents[banks++] = 0;
		set->bank_contents[vp / BANK_VPS] |= BIT_ULL(vp % BANK_VPS);
	}
	return banks;
}

/* The exit orders every earlier store, and the asm is a compiler barrier. */
static u64 make_call(u64 control, void *input)
{
	u64 address = __pa(input);
	/* If the id has been lost, KVM reads RAX as the number of its own call, and refuses 0. */
	u64 result = 0;

#if IS_ENABLED(CONFIG_HYPERV)
	if (linux_makes_calls)
		return hv_do_hypercall(control, input, NULL);
#endif

	asm volatile("xor %%r8d, %%r8d\n\t" KVM_HYPERCALL
		     : "+a"(result), "+c"(control), "+d"(address)
		     :
		     : "r8", "cc", "memory");
	return result;
}

/*
 * Flushes the whole TLB, whatever ranges @batch has. On AMD, KVM carries out the call for a list of
 * pages with INVLPGA, which is not known to reach every PCID. A reset names no vCPU, and so becomes
 * a flush of all of them.
 */
static bool hyperv_submit(struct pvflush_batch *batch)
{
	struct hv_tlb_flush_ex *input = __this_cpu_read(cpu_input);
	u64 banks = fill_banks(&input->hv_vp_set, batch);
	u64 result;

	input->hv_vp_set.format = banks ? HV_GENERIC_SET_SPARSE_4K : HV_GENERIC_SET_ALL;
	input->hv_vp_set.valid_bank_mask = banks ? GENMASK_ULL(banks - 1, 0) : 0;
	/* Without HV_FLUSH_NON_GLOBAL_MAPPINGS_ONLY, which would keep the kernel's entries. */
	input->flags = HV_FLUSH_ALL_VIRTUAL_ADDRESS_SPACES;
	result = make_call(HVCALL_FLUSH_VIRTUAL_ADDRESS_SPACE_EX |
				   banks << HV_HYPERCALL_VARHEAD_OFFSET,
			   input);
	if (hv_result_success(result)) {
		batch->status = PVFLUSH_STATUS_OK;
	} else {
		pr_warn_once("the Hyper-V flush returned %#llx\n", result);
		batch->status = PVFLUSH_STATUS_HOST_ERROR;
	}
	return true;
}

/* Runs on @cpu, as forget_vp() does. A CPU's VP index may differ from its number and APIC id. */
static int learn_vp(unsigned int cpu)
{
	u32 vp, unused;

	if (!rdmsr_safe(HV_X64_MSR_VP_INDEX, &vp, &unused))
		this_cpu_write(cpu_vp, vp);
	return 0;
}

static int forget_vp(unsigned int cpu)
{
	this_cpu_write(cpu_vp, UNKNOWN_VP);
	return 0;
}

static void free_inputs(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		kfree(per_cpu(cpu_input, cpu));
		per_cpu(cpu_input, cpu) = NULL;
	}
}

static int allocate_inputs(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(cpu_input, cpu) = kzalloc_node(INPUT_SIZE, GFP_KERNEL, cpu_to_node(cpu));
		if (!per_cpu(cpu_input, cpu))
			return -ENOMEM;
	}
	return 0;
}

/* The VM has one guest OS id. If the id is set already, it is left to whoever set it. */
static int set_id(void)
{
	u64 id = hv_generate_guest_id(LINUX_VERSION_CODE);
	u32 low, high;

	if (rdmsr_safe(HV_X64_MSR_GUEST_OS_ID, &low, &high))
		return -EIO;

	id_is_ours = !low && !high;
	if (!id_is_ours)
		return 0;
	return wrmsr_safe(HV_X64_MSR_GUEST_OS_ID, lower_32_bits(id), upper_32_bits(id));
}

static void hyperv_stop(void)
{
	if (id_is_ours)
		wrmsr_safe(HV_X64_MSR_GUEST_OS_ID, 0, 0);
	id_is_ours = false;
	cpuhp_remove_state(hotplug_state);
	free_inputs();
}

static int hyperv_start(struct reason *why)
{
	hotplug_state = allocate_inputs() ?:
				cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pvflush:hyperv", learn_vp,
						  forget_vp);
	if (hotplug_state < 0) {
		free_inputs();
		return refuse(why, hotplug_state, "cannot prepare the CPUs (error %d)",
			      hotplug_state);
	}

	linux_makes_calls = linux_uses_hyperv();
	if (!linux_makes_calls && set_id()) {
		hyperv_stop();
		return refuse(why, -EIO, "the VMM does not take a Hyper-V guest OS id");
	}
	return 0;
}

static int record_and_reconsider(bool *fact, bool value)
{
	WRITE_ONCE(*fact, value);
	/* Even with hyperv=0, since the stop that follows that write may still be under way. */
	if (flush_is_offered())
		features_reconsider();
	return NOTIFY_OK;
}

/* No feature bit announces ptp_kvm's hypercalls. This runs before that module makes its first. */
static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (strcmp(module->name, "ptp_kvm") != 0)
		return NOTIFY_DONE;
	return record_and_reconsider(&ptp_kvm_going, state == MODULE_STATE_GOING);
}

/* Waking resets the VM, which clears the id. After hibernation it may even be another VM. */
static int on_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	return record_and_reconsider(&system_going_down, event == PM_SUSPEND_PREPARE ||
								 event == PM_HIBERNATION_PREPARE ||
								 event == PM_RESTORE_PREPARE);
}

/* kexec resets nothing, so the next kernel would inherit the id. */
static int on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	return record_and_reconsider(&system_going_down, true);
}

static struct notifier_block module_watch = { .notifier_call = on_module };
static struct notifier_block sleep_watch = { .notifier_call = on_sleep };
static struct notifier_block reboot_watch = { .notifier_call = on_reboot };

static void register_notifiers(void)
{
	/* These fail only for a block that is registered already. */
	register_module_notifier(&module_watch);
	register_pm_notifier(&sleep_watch);
	register_reboot_notifier(&reboot_watch);
}

static void unregister_notifiers(void)
{
	unregister_reboot_notifier(&reboot_watch);
	unregister_pm_notifier(&sleep_watch);
	unregister_module_notifier(&module_watch);
}

const struct transport hyperv_transport = {
	.name = "hyperv",
	.description = "the VMM serves the Hyper-V hypercall",
	.init = register_notifiers,
	.exit = unregister_notifiers,
	.is_requested = hyperv_is_requested,
	.probe = hyperv_probe,
	.start = hyperv_start,
	.stop = hyperv_stop,
	.submit = hyperv_submit,
};
