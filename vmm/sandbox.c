// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/sandbox.h"

#include <errno.h>
#include <linux/kvm.h>
#include <seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/kvm/pre_fault.h"

static const int system_calls[] = {
	/* Streams, events, statistics, and the tap device. */
	SCMP_SYS(read),
	SCMP_SYS(write),
	SCMP_SYS(readv),
	SCMP_SYS(writev),
	SCMP_SYS(pread64),
	SCMP_SYS(poll),
	/* Disks. */
	SCMP_SYS(preadv),
	SCMP_SYS(pwritev),
	SCMP_SYS(fdatasync),
	/* The sockets to virtiofsd. */
	SCMP_SYS(sendmsg),
	SCMP_SYS(recvfrom),
	/* Waiting, also across SIGSTOP. */
	SCMP_SYS(futex),
	SCMP_SYS(pause),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(rt_sigreturn),
	/* Ending, by a status or by a signal. */
	SCMP_SYS(close),
	SCMP_SYS(brk),
	SCMP_SYS(exit_group),
	SCMP_SYS(rt_sigaction),
	SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(getpid),
	SCMP_SYS(gettid),
};

static const unsigned long kvm_requests[] = {
	KVM_RUN,
	KVM_SIGNAL_MSI,
	/* Halts and crashes. */
	KVM_GET_MP_STATE,
	KVM_GET_REGS,
	KVM_GET_VCPU_EVENTS,
	/* The lazy engine. */
	KVM_GET_MSRS,
	KVM_GET_SREGS2,
	KVM_SET_SREGS2,
	/* Populate. */
	KVM_PRE_FAULT_MEMORY,
};

/* Populate and discard. */
static const unsigned int memory_advice[] = { MADV_POPULATE_WRITE, MADV_DONTNEED, MADV_REMOVE };

/* libseccomp returns a negative errno. */
static int fill_and_load(scmp_filter_ctx filter)
{
	int result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);

	for (size_t i = 0; !result && i < sizeof(system_calls) / sizeof(system_calls[0]); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, system_calls[i], 0);
	for (size_t i = 0; !result && i < sizeof(kvm_requests) / sizeof(kvm_requests[0]); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
					  SCMP_A1(SCMP_CMP_EQ, kvm_requests[i]));
	for (size_t i = 0; !result && i < sizeof(memory_advice) / sizeof(memory_advice[0]); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(madvise), 1,
					  SCMP_A2(SCMP_CMP_EQ, memory_advice[i]));
	/* Kicks, which stay within this process. */
	if (!result)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
					  SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid()));
	return result ? result : seccomp_load(filter);
}

int sandbox_enter(struct error *error)
{
	/* The filter is never released: free() could unmap memory, which the filter forbids. */
	static scmp_filter_ctx filter;

	filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	errno = filter ? -fill_and_load(filter) : ENOSYS;
	return errno ? error_errno(error, "cannot install the seccomp filter") : 0;
}
