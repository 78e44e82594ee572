// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading /proc/kvm_call makes one of KVM's own hypercalls. It prints who answered (kvm, hyperv or
 * nobody), and the Hyper-V guest OS id. For test guests only.
 */
#include <linux/kvm_para.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include <asm/mshyperv.h>

static const char *who_answers(void)
{
	/*
	 * KVM does nothing for this call. Hyper-V reads the second argument as a code, and refuses
	 * 0.
	 */
	long result = kvm_hypercall2(KVM_HC_VAPIC_POLL_IRQ, 0, 0);

	if (result == HV_STATUS_INVALID_HYPERCALL_CODE)
		return "hyperv";
	return result ? "nobody" : "kvm";
}

static int show(struct seq_file *file, void *unused)
{
	u32 low = 0, high = 0;

	rdmsr_safe(HV_X64_MSR_GUEST_OS_ID, &low, &high);
	seq_printf(file, "%s %llx\n", who_answers(), (u64)high << 32 | low);
	return 0;
}

static int __init kvm_call_init(void)
{
	return proc_create_single("kvm_call", 0400, NULL, show) ? 0 : -ENOMEM;
}
module_init(kvm_call_init);

MODULE_DESCRIPTION("Tells whether KVM's own hypercalls work");
MODULE_LICENSE("GPL");
