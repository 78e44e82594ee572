// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/halt.h"

#include <asm/processor-flags.h>
#include <sys/ioctl.h>

#include "vmm/vcpu.h"
#include "vmm/vm.h"

static void ask(struct vcpu *vcpu)
{
	vcpu->halt_asked = true;
	vcpu_kick(vcpu);
}

static bool is_halted_for_good(const struct vcpu *vcpu)
{
	struct kvm_vcpu_events events;
	struct kvm_mp_state state;
	struct kvm_regs regs;

	if (ioctl(vcpu->fd, KVM_GET_MP_STATE, &state) || ioctl(vcpu->fd, KVM_GET_REGS, &regs) ||
	    ioctl(vcpu->fd, KVM_GET_VCPU_EVENTS, &events))
		return false;
	if (state.mp_state == KVM_MP_STATE_UNINITIALIZED ||
	    state.mp_state == KVM_MP_STATE_INIT_RECEIVED)
		return true;
	return state.mp_state == KVM_MP_STATE_HALTED && !(regs.rflags & X86_EFLAGS_IF) &&
	       (!events.nmi.pending || events.nmi.masked);
}

void halt_answer(struct vcpu *vcpu)
{
	vcpu->halt_asked = false;
	if (!is_halted_for_good(vcpu))
		return;
	vcpu->halt_found = true;
	if (vcpu->index + 1 < vcpu->vm->vcpu_count)
		ask(vcpu + 1);
}

bool halt_detect(struct vm *vm, uint64_t exits, uint64_t previous_exits)
{
	bool all_found = true;

	for (uint32_t i = 0; i < vm->vcpu_count; i++) {
		/* An answer is void once anything has run. */
		if (exits != previous_exits)
			vm->vcpus[i].halt_found = false;
		all_found = all_found && vm->vcpus[i].halt_found;
	}
	if (!all_found && exits == previous_exits)
		ask(&vm->vcpus[0]);
	return all_found;
}
