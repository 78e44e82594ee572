// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/kvm_call makes one of KVM's own hypercalls, and shows who answered it, and then the Hyper-V
 * guest OS id. For test guests only.
 */
#include <linux/kvm_para.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include <asm/mshyperv.h>

static int show(struct seq_file *file, void *unused)
{
	/* It does nothing. To Hyper-V the second argument is the call's code, and 0 is none. */
	long result = kvm_hypercall2(KVM_HC_VAPIC_POLL_IRQ, 0, 0);
	u32 low = 0, high = 0;

	rdmsr_safe(HV_X64_MSR_GUEST_OS_ID, &low, &high);
	seq_printf(file, "%s %llx\n",
		   result == HV_STATUS_INVALID_HYPERCALL_CODE ? "hyperv" :
		   result				      ? "nobody" :
								"kvm",
		   (u64)high << 32 | low);
	return 0;
}

static int __init kvm_call_init(void)
{
	return proc_create_single("kvm_call", 0400, NULL, show) ? 0 : -ENOMEM;
}
module_init(kvm_call_init);

MODULE_DESCRIPTION("Tells whether KVM's own hypercalls work");
MODULE_LICENSE("GPL");
