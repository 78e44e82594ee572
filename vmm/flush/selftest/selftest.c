// SPDX-License-Identifier: GPL-2.0-only
/*
 * The VM is made of the same parts as a real one. Those last as long as their
 * process, so each trial has a process of its own.
 */
#include "vmm/flush/selftest/selftest.h"

#include <asm/kvm_para.h>
#include <asm/processor-flags.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/vm_config.h"
#include "vmm/base/msr.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/flush/selftest/layout.h"

#define PAGE 4096U

#define PTE_USER_WRITABLE 0x67U /* also present, accessed and dirty */
#define PTE_LARGE	  0x80U
#define PTE_GLOBAL	  0x100U
#define EFER_LONG_MODE	  0x500U /* enabled and active */
#define VECTOR_NMI	  2
#define VECTOR_BAD_OPCODE 6
#define TRAP_GATE	  (0x8fULL << 40)
#define CR3_KEEP_TLB	  (1ULL << 63)
#define MSI_DATA_NMI	  0x400U

/* Counted in polls, not by the clock, so that a stopped process does not time out. */
#define POLL_MICROSECONDS 50
#define POLLS		  100000

extern const uint8_t selftest_guest[], selftest_guest_trap[], selftest_guest_end[];

struct trial {
	struct vm vm;
	enum trial_case which;
	uint32_t host_cpus[2];
	uint32_t round;
	struct trial_result result;
};

static void *ram(const struct trial *trial, uint64_t address)
{
	return trial->vm.memory.regions[0].host + address;
}

static uint64_t offset_in_guest(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)selftest_guest;
}

static uint64_t gate_to(const uint8_t *handler)
{
	return TRAP_GATE | SELFTEST_KERNEL_CS << 16 | (SELFTEST_CODE + offset_in_guest(handler));
}

static void fill_ram(const struct trial *trial)
{
	uint64_t *gdt = ram(trial, SELFTEST_GDT);
	uint64_t(*idt)[2] = ram(trial, SELFTEST_IDT);

	memcpy(ram(trial, SELFTEST_CODE), selftest_guest, offset_in_guest(selftest_guest_end));
	gdt[SELFTEST_KERNEL_CS / 8] = 0x00af9b000000ffff;
	gdt[SELFTEST_KERNEL_DS / 8] = 0x00cf93000000ffff;
	gdt[SELFTEST_USER_DS / 8] = 0x00cff3000000ffff;
	gdt[SELFTEST_USER_CS / 8] = 0x00affb000000ffff;
	idt[VECTOR_NMI][0] = gate_to(selftest_guest);
	idt[VECTOR_BAD_OPCODE][0] = gate_to(selftest_guest_trap);
	/* RSP0, which all share: no handler reads its frame. */
	*(uint32_t *)ram(trial, SELFTEST_TSS + 4) = SELFTEST_TRAP_STACK;
	for (uint32_t round = 0; round <= SELFTEST_ROUNDS; round++)
		*(uint32_t *)ram(trial, SELFTEST_FRAMES + round * PAGE) = round;
}

static void write_area(const struct trial *trial, uint64_t area)
{
	uint64_t(*tables)[512] = ram(trial, area + AREA_TABLES);

	tables[0][0] = (area + PAGE) | PTE_USER_WRITABLE;
	tables[1][0] = (area + 2 * PAGE) | PTE_USER_WRITABLE;
	tables[2][0] = PTE_LARGE | PTE_USER_WRITABLE;
	tables[2][SELFTEST_PROBE >> 21] = (area + AREA_PROBE_PTE) | PTE_USER_WRITABLE;
	tables[3][0] =
		SELFTEST_FRAMES | PTE_USER_WRITABLE | (trial->which == CASE_PCID ? 0 : PTE_GLOBAL);
	*(uint32_t *)ram(trial, area + AREA_ANSWERED) = UINT32_MAX;
}

static int enter_long_mode(int fd, uint64_t area, bool has_pcids)
{
	struct kvm_segment flat = { .limit = UINT32_MAX, .present = 1, .s = 1, .g = 1 };
	struct kvm_sregs sregs;

	if (ioctl(fd, KVM_GET_SREGS, &sregs))
		return -1;
	sregs.cs = sregs.ss = flat;
	sregs.cs.selector = SELFTEST_KERNEL_CS;
	sregs.cs.type = 0xb;
	sregs.cs.l = 1;
	sregs.ss.selector = SELFTEST_KERNEL_DS;
	sregs.ss.type = 0x3;
	sregs.ss.db = 1;
	sregs.ds = sregs.es = sregs.fs = sregs.gs = sregs.ss;
	sregs.tr = (struct kvm_segment){
		.base = SELFTEST_TSS, .limit = 0x67, .type = 0xb, .present = 1
	};
	sregs.gdt = (struct kvm_dtable){ .base = SELFTEST_GDT, .limit = 0xff };
	sregs.idt = (struct kvm_dtable){ .base = SELFTEST_IDT, .limit = 0x1ff };
	sregs.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
	sregs.cr3 = area + AREA_TABLES;
	sregs.cr4 = X86_CR4_PAE | X86_CR4_PGE | (has_pcids ? X86_CR4_PCIDE : 0);
	sregs.efer = EFER_LONG_MODE;
	return ioctl(fd, KVM_SET_SREGS, &sregs);
}

/* KVM's map of APIC ids lacks the newest vCPU until some APIC's state is written. */
static int register_apic(int fd)
{
	struct kvm_lapic_state apic;

	return ioctl(fd, KVM_GET_LAPIC, &apic) ? -1 : ioctl(fd, KVM_SET_LAPIC, &apic);
}

static int prepare_vcpu(const struct trial *trial, uint32_t index)
{
	uint64_t area = SELFTEST_AREA(index);
	struct kvm_mp_state runnable = { .mp_state = KVM_MP_STATE_RUNNABLE };
	struct kvm_regs regs = {
		.rip = SELFTEST_CODE, .rflags = X86_EFLAGS_FIXED, .rbx = area, .rbp = index
	};
	int fd = trial->vm.vcpus[index].fd;

	/* Between its reads, a reader waits in the writer's address space, under another PCID. */
	if (trial->which == CASE_PCID) {
		regs.r12 = CR3_KEEP_TLB | (area + AREA_TABLES) | 1;
		regs.r13 = CR3_KEEP_TLB | (SELFTEST_AREA(SELFTEST_WRITER) + AREA_TABLES) | 2;
	}
	write_area(trial, area);
	if (register_apic(fd) || enter_long_mode(fd, area, regs.r12) ||
	    ioctl(fd, KVM_SET_REGS, &regs) ||
	    msr_write(fd, MSR_KVM_STEAL_TIME, (area + AREA_STEAL_TIME) | KVM_MSR_ENABLED))
		return -1;
	return ioctl(fd, KVM_SET_MP_STATE, &runnable);
}

static _Atomic uint32_t *guest_word(const struct trial *trial, uint64_t address)
{
	return ram(trial, address);
}

static int await_answers(const struct trial *trial, struct error *error)
{
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		_Atomic uint32_t *answered = guest_word(trial, SELFTEST_AREA(i) + AREA_ANSWERED);

		for (uint32_t polls = 0; atomic_load(answered) != trial->round; polls++) {
			if (polls == POLLS)
				return error_set(error, "vCPU %u did not answer", i);
			usleep(POLL_MICROSECONDS);
		}
	}
	return 0;
}

static int flush_readers(const struct trial *trial, struct error *error)
{
	struct vcpu_set readers = { 0 };

	vcpu_set_add(&readers, SELFTEST_SPINNER);
	vcpu_set_add(&readers, SELFTEST_SLEEPER);
	if (trial->vm.flush.engine->flush(trial->vm.vcpus[SELFTEST_WRITER].flush, &readers))
		return error_set(error, "KVM refused a flush");
	return 0;
}

/* They swap CPUs, so each returns to a TLB that it has used before, and has not seen flushed. */
static int move_readers(const struct trial *trial, struct error *error)
{
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		if (vcpu_pin(&trial->vm.vcpus[i], trial->host_cpus[(i + trial->round) % 2], error))
			return -1;
	}
	return 0;
}

/*
 * Every other round has an extra flush before the page is remapped. The one that
 * counts then meets a sleeper that it may skip, and a spinner that it may not.
 */
static int before_remap(struct trial *trial, struct error *error)
{
	if (await_answers(trial, error))
		return -1;
	if (++trial->round % 2) {
		if (flush_readers(trial, error))
			return -1;
		usleep(4 * POLL_MICROSECONDS);
	}
	return 0;
}

static int after_remap(struct trial *trial, struct error *error)
{
	struct kvm_msi wake = { .address_lo = LAYOUT_LAPIC | SELFTEST_SLEEPER << 12,
				.data = MSI_DATA_NMI };

	if (flush_readers(trial, error) ||
	    (trial->which == CASE_MOVING && move_readers(trial, error)))
		return -1;
	atomic_store(guest_word(trial, SELFTEST_ROUND), trial->round);
	if (ioctl(trial->vm.fd, KVM_SIGNAL_MSI, &wake) < 0)
		return error_errno(error, "cannot wake a vCPU");
	if (await_answers(trial, error))
		return -1;
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		trial->result.reads++;
		trial->result.stale +=
			*guest_word(trial, SELFTEST_AREA(i) + AREA_SEEN) != trial->round;
	}
	if (trial->round == SELFTEST_ROUNDS)
		ending_set(&trial->vm.ending, ENDING_CLEAN, "all rounds are played");
	return 0;
}

/* On the writer's thread, outside KVM_RUN, as a hypercall is. */
static void ring_doorbell(void *context, uint32_t offset, uint32_t is_remapped)
{
	struct trial *trial = context;
	struct error error;

	(void)offset;
	if ((is_remapped ? after_remap : before_remap)(trial, &error))
		ending_set(&trial->vm.ending, ENDING_FAILURE, "%s", error.message);
}

/* The first and the last that we may use, which are seldom threads of one core. */
static bool find_host_cpus(uint32_t cpus[2])
{
	uint32_t found = 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++ > 0] = cpu;
	}
	return found > 1;
}

bool trial_can_move(void)
{
	return find_host_cpus((uint32_t[2]){ 0 });
}

static int play(struct trial *trial, const struct flush_engine *engine, struct error *error)
{
	static const struct bus_ops doorbell = { .write = ring_doorbell };
	const struct vm_config config = {
		.vcpu_count = SELFTEST_VCPUS,
		.memory = { .size = SELFTEST_RAM_SIZE,
			    .low_size = LAYOUT_HOLE_START,
			    .high_address = LAYOUT_HOLE_END },
	};
	struct vm *vm = &trial->vm;

	if (trial->which == CASE_MOVING && !find_host_cpus(trial->host_cpus))
		return 0;
	if (memory_plan(&vm->memory, &config.memory, error) || vm_create(vm, &config, error))
		return -1;
	if (trial->which == CASE_PCID && !cpuid_has_pcid(&vm->cpuid))
		return 0;
	vm->flush.engine = engine;
	if (vcpus_create(vm, &config, error))
		return -1;
	fill_ram(trial);
	for (uint32_t i = 0; i < SELFTEST_VCPUS; i++) {
		if (prepare_vcpu(trial, i))
			return error_errno(error, "cannot set up vCPU %u", i);
	}
	bus_add(&vm->mmio, SELFTEST_DOORBELL, sizeof(uint32_t), &doorbell, trial);

	vcpus_start(vm);
	while (!ending_reached(&vm->ending))
		poll(&(struct pollfd){ .fd = vm->ending.event_fd, .events = POLLIN }, 1, -1);
	return vm->ending.kind == ENDING_CLEAN ? 0 :
						 error_set(error, "%s", vm->ending.reason.message);
}

int trial_run(const struct flush_engine *engine, enum trial_case which, struct trial_result *result,
	      struct error *error)
{
	struct {
		bool finished;
		struct trial_result result;
		struct error error;
	} *report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			 -1, 0);
	bool finished;
	pid_t child;

	if (report == MAP_FAILED)
		return error_errno(error, "cannot allocate its report");
	error_set(&report->error, "its process was killed");
	child = fork();
	if (!child) {
		struct trial trial = { .which = which };

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		finished = !play(&trial, engine, &report->error);
		report->result = trial.result;
		/* Last, so that a child that is killed leaves no count half-written. */
		__atomic_store_n(&report->finished, finished, __ATOMIC_RELEASE);
		_exit(0);
	}
	/* With SIGCHLD ignored the wait fails, but only once the child has ended. */
	if (child < 0)
		error_errno(&report->error, "cannot start its process");
	else
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));

	finished = report->finished;
	*result = report->result;
	*error = report->error;
	munmap(report, sizeof(*report));
	return finished ? 0 : -1;
}
