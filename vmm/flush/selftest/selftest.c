// SPDX-License-Identifier: GPL-2.0-only
/*
 * The self-test's VM is made of the same parts as a real one. Those parts last as long as their
 * process, so each case runs in a child process. guest.S is the code that runs in the VM.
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
#include "vmm/flush/hypercall.h"
#include "vmm/flush/selftest/layout.h"
#include "vmm/kvm/vcpu.h"

#define PAGE 4096U

#define PTE_USER_WRITABLE 0x67U /* also present, accessed and dirty */
#define PTE_LARGE	  0x80U
#define PTE_GLOBAL	  0x100U
#define EFER_LONG_MODE	  0x500U /* enabled and active */
#define VECTOR_NMI	  2
#define VECTOR_BAD_OPCODE 6
#define IDT_PRESENT_TRAP  (0x8fULL << 40)
#define CR3_KEEP_TLB	  (1ULL << 63)
#define MSI_DATA_NMI	  0x400U

/* A wait is counted in polls, not by the clock, so that a stopped process does not time out. */
#define POLL_MICROSECONDS 50
#define POLLS		  100000

extern const uint8_t selftest_guest[], selftest_guest_trap[], selftest_guest_end[];

struct selftest {
	struct vm vm;
	struct flush_extension *flush;
	enum selftest_case which;
	uint32_t host_cpus[2];
	uint32_t round;
	struct selftest_result result;
};

static void *ram(const struct selftest *test, uint64_t address)
{
	return test->vm.memory.regions[0].host + address;
}

static uint64_t offset_in_guest(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)selftest_guest;
}

static uint64_t idt_entry(const uint8_t *handler)
{
	return IDT_PRESENT_TRAP | SELFTEST_KERNEL_CS << 16 |
	       (SELFTEST_CODE + offset_in_guest(handler));
}

static void fill_ram(const struct selftest *test)
{
	uint64_t *gdt = ram(test, SELFTEST_GDT);
	uint64_t(*idt)[2] = ram(test, SELFTEST_IDT);

	memcpy(ram(test, SELFTEST_CODE), selftest_guest, offset_in_guest(selftest_guest_end));
	gdt[SELFTEST_KERNEL_CS / 8] = 0x00af9b000000ffff;
	gdt[SELFTEST_KERNEL_DS / 8] = 0x00cf93000000ffff;
	gdt[SELFTEST_USER_DS / 8] = 0x00cff3000000ffff;
	gdt[SELFTEST_USER_CS / 8] = 0x00affb000000ffff;
	idt[VECTOR_NMI][0] = idt_entry(selftest_guest);
	idt[VECTOR_BAD_OPCODE][0] = idt_entry(selftest_guest_trap);
	/* All vCPUs share RSP0, the stack for traps, since no handler reads its frame. */
	*(uint32_t *)ram(test, SELFTEST_TSS + 4) = SELFTEST_TRAP_STACK;
	for (uint32_t round = 0; round <= SELFTEST_ROUNDS; round++)
		*(uint32_t *)ram(test, SELFTEST_FRAMES + round * PAGE) = round;
}

static void write_area(const struct selftest *test, uint64_t area)
{
	uint64_t(*tables)[512] = ram(test, area + AREA_TABLES);

	tables[0][0] = (area + PAGE) | PTE_USER_WRITABLE;
	tables[1][0] = (area + 2 * PAGE) | PTE_USER_WRITABLE;
	tables[2][0] = PTE_LARGE | PTE_USER_WRITABLE;
	tables[2][SELFTEST_PROBE >> 21] = (area + AREA_PROBE_PTE) | PTE_USER_WRITABLE;
	tables[3][0] =
		SELFTEST_FRAMES | PTE_USER_WRITABLE | (test->which == CASE_PCID ? 0 : PTE_GLOBAL);
	*(uint32_t *)ram(test, area + AREA_ANSWERED) = UINT32_MAX;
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

static int prepare_vcpu(const struct selftest *test, uint32_t index)
{
	uint64_t area = SELFTEST_AREA(index);
	struct kvm_mp_state runnable = { .mp_state = KVM_MP_STATE_RUNNABLE };
	struct kvm_regs regs = {
		.rip = SELFTEST_CODE, .rflags = X86_EFLAGS_FIXED, .rbx = area, .rbp = index
	};
	int fd = test->vm.vcpus[index].fd;

	/* Between its reads, a reader waits in the writer's address space, under another PCID. */
	if (test->which == CASE_PCID) {
		regs.r12 = CR3_KEEP_TLB | (area + AREA_TABLES) | 1;
		regs.r13 = CR3_KEEP_TLB | (SELFTEST_AREA(SELFTEST_WRITER) + AREA_TABLES) | 2;
	}
	write_area(test, area);
	if (register_apic(fd) || enter_long_mode(fd, area, regs.r12) ||
	    ioctl(fd, KVM_SET_REGS, &regs) ||
	    msr_write(fd, MSR_KVM_STEAL_TIME, (area + AREA_STEAL_TIME) | KVM_MSR_ENABLED))
		return -1;
	return ioctl(fd, KVM_SET_MP_STATE, &runnable);
}

static _Atomic uint32_t *guest_word(const struct selftest *test, uint64_t address)
{
	return ram(test, address);
}

static int await_answers(const struct selftest *test, struct error *error)
{
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		_Atomic uint32_t *answered = guest_word(test, SELFTEST_AREA(i) + AREA_ANSWERED);

		for (uint32_t polls = 0; atomic_load(answered) != test->round; polls++) {
			if (polls == POLLS)
				return error_set(error, "vCPU %u did not answer", i);
			usleep(POLL_MICROSECONDS);
		}
	}
	return 0;
}

static int flush_readers(const struct selftest *test, struct error *error)
{
	struct vcpu_set readers = { 0 };

	vcpu_set_add(&readers, SELFTEST_SPINNER);
	vcpu_set_add(&readers, SELFTEST_SLEEPER);
	if (test->flush->engine->flush(test->flush, &test->vm.vcpus[SELFTEST_WRITER], &readers))
		return error_set(error, "KVM refused a flush");
	return 0;
}

/*
 * The readers swap host CPUs, so that each returns to a TLB that it has used before, and in which
 * the flush did not take place.
 */
static int move_readers(const struct selftest *test, struct error *error)
{
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		if (vcpu_pin(&test->vm.vcpus[i], test->host_cpus[(i + test->round) % 2], error))
			return -1;
	}
	return 0;
}

/*
 * Every other round has an extra flush before the probe is remapped. The flush after the remapping
 * then meets a sleeper that an engine may skip, and a spinner that it may not skip.
 */
static int before_remap(struct selftest *test, struct error *error)
{
	if (await_answers(test, error))
		return -1;
	if (++test->round % 2) {
		if (flush_readers(test, error))
			return -1;
		usleep(4 * POLL_MICROSECONDS);
	}
	return 0;
}

static int after_remap(struct selftest *test, struct error *error)
{
	struct kvm_msi wake = { .address_lo = LAYOUT_LAPIC | SELFTEST_SLEEPER << 12,
				.data = MSI_DATA_NMI };

	if (flush_readers(test, error) || (test->which == CASE_MOVING && move_readers(test, error)))
		return -1;
	atomic_store(guest_word(test, SELFTEST_ROUND), test->round);
	if (ioctl(test->vm.fd, KVM_SIGNAL_MSI, &wake) < 0)
		return error_errno(error, "cannot wake a vCPU");
	if (await_answers(test, error))
		return -1;
	for (uint32_t i = SELFTEST_SPINNER; i <= SELFTEST_SLEEPER; i++) {
		test->result.reads++;
		test->result.stale +=
			*guest_word(test, SELFTEST_AREA(i) + AREA_SEEN) != test->round;
	}
	if (test->round == SELFTEST_ROUNDS)
		ending_set(&test->vm.ending, ENDING_CLEAN, "all rounds are played");
	return 0;
}

/*
 * The writer rings before and after it remaps the probe. This runs on the writer's thread, outside
 * KVM_RUN, as a hypercall does.
 */
static void ring_doorbell(void *context, uint32_t offset, uint32_t is_remapped)
{
	struct selftest *test = context;
	struct error error;

	(void)offset;
	if ((is_remapped ? after_remap : before_remap)(test, &error))
		ending_set(&test->vm.ending, ENDING_FAILURE, "%s", error.message);
}

/* Picks the first and the last CPU that we may use, which are seldom threads of one core. */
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

bool selftest_can_move(void)
{
	return find_host_cpus((uint32_t[2]){ 0 });
}

static int run_case(struct selftest *test, const struct flush_engine *engine, struct error *error)
{
	static const struct bus_ops doorbell = { .write = ring_doorbell };
	const struct vm_config config = {
		.vcpu_count = SELFTEST_VCPUS,
		.memory = { .size = SELFTEST_RAM_SIZE,
			    .low_size = LAYOUT_HOLE_START,
			    .high_address = LAYOUT_HOLE_END },
	};
	struct vm *vm = &test->vm;

	if (test->which == CASE_MOVING && !find_host_cpus(test->host_cpus))
		return 0;
	if (memory_plan(&vm->memory, &config.memory, error) || vm_create(vm, &config, error))
		return -1;
	if (test->which == CASE_PCID && !cpuid_has_pcid(&vm->cpuid))
		return 0;
	test->flush = hypercall_attach(vm, engine, false, error);
	if (!test->flush || vcpus_create(vm, &config, error))
		return -1;
	fill_ram(test);
	for (uint32_t i = 0; i < SELFTEST_VCPUS; i++) {
		if (prepare_vcpu(test, i))
			return error_errno(error, "cannot set up vCPU %u", i);
	}
	bus_add(&vm->mmio, SELFTEST_DOORBELL, sizeof(uint32_t), &doorbell, test);

	vcpus_start(vm);
	while (!ending_reached(&vm->ending))
		poll(&(struct pollfd){ .fd = vm->ending.event_fd, .events = POLLIN }, 1, -1);
	if (vm->ending.kind != ENDING_CLEAN)
		return error_set(error, "%s", vm->ending.reason.message);
	return 0;
}

int selftest_run(const struct flush_engine *engine, enum selftest_case which,
		 struct selftest_result *result, struct error *error)
{
	struct {
		bool finished;
		struct selftest_result result;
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
		struct selftest test = { .which = which };

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		finished = !run_case(&test, engine, &report->error);
		report->result = test.result;
		/* Stored last, so that a child that is killed leaves no count half-written. */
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
