// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/selftest/selftest.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/flush/selftest/machine.h"

#define KICK_SIGNAL SIGURG

/* Counted in polls, not by the clock, so that a stopped process does not time out. */
#define POLL_MICROSECONDS 50
#define POLLS		  100000

#define MSI_ADDRESS(apic_id) (0xfee00000U | (apic_id) << 12)
#define MSI_DATA_NMI	     0x400U

#define WINDOW_ADDRESS 0x40000000U

struct runner {
	struct kvm_run *run;
	struct flush_vcpu *vcpu;
	pthread_t thread;
	bool has_thread;
	atomic_bool stop;
	atomic_bool failed; /* set after error is filled in */
	struct error error;
};

struct trial {
	struct selftest_machine machine;
	struct flush *flush;
	struct runner runners[SELFTEST_VCPUS];
};

static void set_immediate_exit(struct runner *runner, uint8_t value)
{
	atomic_store((_Atomic uint8_t *)&runner->run->immediate_exit, value);
}

static void kick(void *context)
{
	struct runner *runner = context;

	set_immediate_exit(runner, 1);
	pthread_kill(runner->thread, KICK_SIGNAL);
}

static void on_kick(int signal)
{
	(void)signal;
}

/* Runs the vCPU until it rings the doorbell, or is stopped. */
static int run_vcpu(struct runner *runner, struct error *error)
{
	int result;

	do {
		set_immediate_exit(runner, 0);
		if (atomic_load(&runner->stop))
			return 0;
		if (flush_before_run(runner->vcpu, runner->run, error))
			return -1;
		result = ioctl(runner->vcpu->fd, KVM_RUN, 0) ? errno : 0;
		flush_after_run(runner->vcpu, !result);
	} while (result == EINTR || result == EAGAIN);

	errno = result;
	if (result)
		return error_errno(error, "cannot run vCPU %u", runner->vcpu->index);
	if (runner->run->exit_reason != KVM_EXIT_MMIO)
		return error_set(error, "vCPU %u stopped with KVM exit %u", runner->vcpu->index,
				 runner->run->exit_reason);
	return 0;
}

static void *victim_thread(void *argument)
{
	struct runner *runner = argument;
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, KICK_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	if (run_vcpu(runner, &runner->error))
		atomic_store(&runner->failed, true);
	return NULL;
}

static int start_vcpus(struct trial *trial, struct error *error)
{
	for (uint32_t i = 0; i < SELFTEST_VCPUS; i++) {
		struct runner *runner = &trial->runners[i];

		runner->run = trial->machine.runs[i];
		runner->vcpu =
			flush_add_vcpu(trial->flush, trial->machine.vcpu_fds[i], i, kick, runner);
	}
	if (flush_start(trial->flush, error))
		return -1;

	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		struct runner *runner = &trial->runners[i];

		errno = pthread_create(&runner->thread, NULL, victim_thread, runner);
		if (errno)
			return error_errno(error, "cannot start a thread");
		runner->has_thread = true;
	}
	return 0;
}

static void stop_vcpus(struct trial *trial)
{
	for (uint32_t i = 0; i < SELFTEST_VCPUS; i++) {
		struct runner *runner = &trial->runners[i];

		if (!runner->has_thread)
			continue;
		atomic_store(&runner->stop, true);
		kick(runner);
		pthread_join(runner->thread, NULL);
	}
}

static _Atomic uint32_t *guest_word(struct trial *trial, uint64_t address)
{
	return selftest_ram(&trial->machine, address);
}

static int await_answers(struct trial *trial, uint32_t round, struct error *error)
{
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		_Atomic uint32_t *answered = guest_word(trial, SELFTEST_AREA(i) + AREA_ANSWERED);

		for (uint32_t polls = 0; atomic_load(answered) != round; polls++) {
			if (atomic_load(&trial->runners[i].failed))
				return error_set(error, "%s", trial->runners[i].error.message);
			if (polls == POLLS)
				return error_set(error, "vCPU %u did not answer", i);
			usleep(POLL_MICROSECONDS);
		}
	}
	return 0;
}

static int flush_victims(struct trial *trial, struct error *error)
{
	struct vcpu_set victims = { 0 };

	vcpu_set_add(&victims, SELFTEST_SPINNER);
	vcpu_set_add(&victims, SELFTEST_SLEEPER);
	if (trial->flush->engine->flush(trial->runners[SELFTEST_WRITER].vcpu, &victims))
		return error_set(error, "KVM refused a flush");
	return 0;
}

/*
 * Every other round has an extra flush before the page is remapped. The one that
 * counts then meets a sleeper that it may skip, and a spinner that it may not.
 */
static int remap_and_flush(struct trial *trial, uint32_t round, struct error *error)
{
	struct runner *writer = &trial->runners[SELFTEST_WRITER];

	if (run_vcpu(writer, error))
		return -1;
	if (round % 2) {
		if (flush_victims(trial, error))
			return -1;
		usleep(4 * POLL_MICROSECONDS);
	}
	if (run_vcpu(writer, error))
		return -1;
	return flush_victims(trial, error);
}

static int play_rounds(struct trial *trial, struct selftest_result *result, struct error *error)
{
	struct kvm_msi wake = { .address_lo = MSI_ADDRESS(SELFTEST_SLEEPER), .data = MSI_DATA_NMI };

	if (await_answers(trial, 0, error))
		return -1;
	for (uint32_t round = 1; round <= SELFTEST_ROUNDS; round++) {
		if (remap_and_flush(trial, round, error))
			return -1;
		atomic_store(guest_word(trial, SELFTEST_ROUND), round);
		if (ioctl(trial->machine.vm_fd, KVM_SIGNAL_MSI, &wake) < 0)
			return error_errno(error, "cannot wake a vCPU");
		if (await_answers(trial, round, error))
			return -1;
		for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
			result->reads++;
			result->stale += *guest_word(trial, SELFTEST_AREA(i) + AREA_SEEN) != round;
		}
	}
	return 0;
}

static int set_up(struct trial *trial, int kvm_fd, const struct flush_host *host,
		  const struct flush_engine *engine, struct error *error)
{
	struct flush_config config = {
		.kvm_fd = kvm_fd,
		.memory = &trial->machine.memory,
		.vcpu_count = SELFTEST_VCPUS,
		.window_address = WINDOW_ADDRESS,
		.window_slot = 1,
	};

	if (selftest_machine_create(&trial->machine, kvm_fd, error))
		return -1;
	config.vm_fd = trial->machine.vm_fd;
	trial->flush = flush_create_with_engine(&config, host, engine, error);
	return trial->flush ? start_vcpus(trial, error) : -1;
}

int selftest_run(int kvm_fd, const struct flush_host *host, const struct flush_engine *engine,
		 struct selftest_result *result, struct error *error)
{
	struct sigaction action = { .sa_handler = on_kick }, previous;
	struct trial trial = { 0 };
	int status;

	*result = (struct selftest_result){ 0 };
	sigaction(KICK_SIGNAL, &action, &previous);
	status = set_up(&trial, kvm_fd, host, engine, error);
	if (!status)
		status = play_rounds(&trial, result, error);

	stop_vcpus(&trial);
	flush_destroy(trial.flush);
	selftest_machine_destroy(&trial.machine);
	sigaction(KICK_SIGNAL, &previous, NULL);
	return status;
}
