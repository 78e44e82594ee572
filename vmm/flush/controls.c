// SPDX-License-Identifier: GPL-2.0-only
/* Engines that lose flushes on purpose. A test that passes with one of them shows nothing. */
#include "vmm/flush/engine.h"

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

static int ignore_mark(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error)
{
	(void)run;
	(void)error;
	if (!gate_try_enter(&vcpu->gate))
		gate_enter_marked(&vcpu->gate);
	return 0;
}

static int kick_and_wait(struct flush_vcpu *caller, const struct vcpu_set *targets)
{
	return lazy_engine.flush(caller, targets);
}

static void leave_gate(struct flush_vcpu *vcpu)
{
	gate_leave(&vcpu->gate);
}

/* The lazy engine without its flush: shows that leaving KVM_RUN is not what does the work. */
const struct flush_engine kick_only_control = {
	.name = "broken-kick",
	.flush = kick_and_wait,
	.before_run = ignore_mark,
	.after_run = leave_gate,
};
