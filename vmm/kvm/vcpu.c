// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/vcpu.h"

#include <asm/processor-flags.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "shared/lib/strings.h"
#include "shared/lib/vm_config.h"
#include "vmm/base/thread.h"
#include "vmm/kvm/vcpu_setup.h"

/* Kicks must merge, and a real-time signal would queue them up. */
#define KICK_SIGNAL SIGUSR2

void vcpu_kick(struct vcpu *vcpu)
{
	/* The flag stops a KVM_RUN that has not begun, and the signal one that has. */
	__atomic_store_n(&vcpu->run->immediate_exit, 1, __ATOMIC_SEQ_CST);
	tgkill(vcpu->process, vcpu->thread, KICK_SIGNAL);
}

static void on_kick(int signal)
{
	(void)signal;
}

static void ask_if_halted(struct vcpu *vcpu)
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

static void answer_if_halted(struct vcpu *vcpu)
{
	vcpu->halt_asked = false;
	if (!is_halted_for_good(vcpu))
		return;
	vcpu->halt_found = true;
	if (vcpu->index + 1 < vcpu->vm->vcpu_count)
		ask_if_halted(vcpu + 1);
}

/*
 * The first vCPU is asked only when no vCPU has run for a whole interval, and each vCPU passes the
 * question on only if it is halted for good. An idle guest thus has at most one thread woken. If
 * every vCPU has answered yes and still none has run, then no vCPU can have woken another between
 * their answers.
 */
bool vcpus_have_halted(struct vm *vm, bool has_run)
{
	bool all_found = true;

	for (uint32_t i = 0; i < vm->vcpu_count; i++) {
		/* An answer is void once anything has run. */
		if (has_run)
			vm->vcpus[i].halt_found = false;
		all_found = all_found && vm->vcpus[i].halt_found;
	}
	if (!all_found && !has_run)
		ask_if_halted(&vm->vcpus[0]);
	return all_found;
}

static void access_ports(const struct vcpu *vcpu)
{
	const struct kvm_run *run = vcpu->run;
	uint8_t *data = (uint8_t *)vcpu->run + run->io.data_offset;

	for (uint32_t i = 0; i < run->io.count; i++, data += run->io.size)
		bus_access(&vcpu->vm->ports, run->io.port, data, run->io.size,
			   run->io.direction == KVM_EXIT_IO_OUT);
}

static int report_crash(const struct vcpu *vcpu, struct error *error)
{
	const struct kvm_run *run = vcpu->run;
	struct kvm_regs regs = { 0 };

	/* AMD's KVM has reset the registers by now. */
	if (run->exit_reason == KVM_EXIT_SHUTDOWN)
		return error_set(error, "the guest crashed: triple fault on vCPU %u", vcpu->index);

	ioctl(vcpu->fd, KVM_GET_REGS, &regs);
	if (run->exit_reason == KVM_EXIT_INTERNAL_ERROR &&
	    run->internal.suberror == KVM_INTERNAL_ERROR_EMULATION)
		error_set(error, "KVM cannot emulate the instruction");
	else if (run->exit_reason == KVM_EXIT_INTERNAL_ERROR)
		error_set(error, "KVM's internal error %u", run->internal.suberror);
	else if (run->exit_reason == KVM_EXIT_FAIL_ENTRY)
		error_set(error, "the processor refuses its state, with reason %#llx",
			  run->fail_entry.hardware_entry_failure_reason);
	else
		error_set(error, "unexpected exit %u from KVM", run->exit_reason);
	return error_prefix(error, "the guest crashed on vCPU %u at %#llx", vcpu->index, regs.rip);
}

static int handle_exit(struct vcpu *vcpu, struct error *error)
{
	struct kvm_run *run = vcpu->run;

	switch (run->exit_reason) {
	case KVM_EXIT_X86_RDMSR:
	case KVM_EXIT_X86_WRMSR:
		vcpu->vm->hooks->handle_msr(vcpu->vm->hook_context, vcpu);
		return 0;
	case KVM_EXIT_IO:
		access_ports(vcpu);
		return 0;
	case KVM_EXIT_MMIO:
		bus_access(&vcpu->vm->mmio, run->mmio.phys_addr, run->mmio.data, run->mmio.len,
			   run->mmio.is_write);
		return 0;
	default:
		return report_crash(vcpu, error);
	}
}

static int enter_guest(struct vcpu *vcpu, struct error *error)
{
	const struct vm *vm = vcpu->vm;
	int failure;

	if (vm->hooks->before_run(vm->hook_context, vcpu, error))
		return -1;
	failure = ioctl(vcpu->fd, KVM_RUN, 0) ? errno : 0;
	vm->hooks->after_run(vm->hook_context, vcpu, !failure);

	/* EAGAIN: a vCPU that was waiting to be started has received INIT. */
	if (failure == EINTR || failure == EAGAIN)
		return 0;
	errno = failure;
	if (failure)
		return error_errno(error, "cannot run vCPU %u", vcpu->index);
	return handle_exit(vcpu, error);
}

static void run_vcpu(void *context)
{
	struct vcpu *vcpu = context;
	struct vm *vm = vcpu->vm;
	struct error error;

	while (sem_wait(&vm->start))
		continue;
	for (;;) {
		/*
		 * Clear the flag before reading the reasons for a kick, so that no later kick is
		 * lost.
		 */
		__atomic_store_n(&vcpu->run->immediate_exit, 0, __ATOMIC_SEQ_CST);
		if (ending_reached(&vm->ending))
			return;
		if (vcpu->halt_asked)
			answer_if_halted(vcpu);
		if (enter_guest(vcpu, &error))
			ending_set(&vm->ending, ENDING_FAILURE, "%s", error.message);
	}
}

int vcpu_pin(const struct vcpu *vcpu, uint32_t host_cpu, struct error *error)
{
	size_t size = CPU_ALLOC_SIZE(host_cpu + 1);
	cpu_set_t *set = checked(CPU_ALLOC(host_cpu + 1));
	int result;

	CPU_ZERO_S(size, set);
	CPU_SET_S(host_cpu, size, set);
	result = sched_setaffinity(vcpu->thread, size, set);
	CPU_FREE(set);
	if (result)
		return error_set(error, "--pin: host CPU %u is missing, off line or not allowed",
				 host_cpu);
	return 0;
}

static int create_vcpu(struct vcpu *vcpu, const struct cpulist *pin, struct error *error)
{
	char name[16];

	if (vcpu_set_up(vcpu, error))
		return -1;
	snprintf(name, sizeof(name), "vcpu%u", vcpu->index);
	vcpu->process = getpid();
	vcpu->thread = thread_start(name, run_vcpu, vcpu, error);
	if (vcpu->thread < 0)
		return -1;
	return pin->count ? vcpu_pin(vcpu, pin->ids[vcpu->index % pin->count], error) : 0;
}

int vcpus_create(struct vm *vm, const struct vm_config *options, struct error *error)
{
	struct sigaction action = { .sa_handler = on_kick, .sa_flags = SA_RESTART };
	sigset_t kick;

	/* Our parent may have left the signal blocked. */
	sigemptyset(&kick);
	sigaddset(&kick, KICK_SIGNAL);
	sigaction(KICK_SIGNAL, &action, NULL);
	pthread_sigmask(SIG_UNBLOCK, &kick, NULL);

	sem_init(&vm->start, 0, 0);
	vm->vcpus = checked(calloc(vm->vcpu_count, sizeof(*vm->vcpus)));
	for (uint32_t i = 0; i < vm->vcpu_count; i++) {
		vm->vcpus[i] = (struct vcpu){ .vm = vm,
					      .index = i,
					      .apic_id = vm_config_apic_id(options, i) };
		if (create_vcpu(&vm->vcpus[i], &options->pin, error))
			return error_prefix(error, "vCPU %u", i);
	}
	return vm->hooks->vcpus_created(vm->hook_context, error);
}

void vcpus_start(struct vm *vm)
{
	for (uint32_t i = 0; i < vm->vcpu_count; i++)
		sem_post(&vm->start);
}

void vcpus_stop(struct vm *vm)
{
	for (uint32_t i = 0; i < vm->vcpu_count; i++)
		vcpu_kick(&vm->vcpus[i]);
}
