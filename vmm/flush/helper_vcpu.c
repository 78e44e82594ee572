// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/helper_vcpu.h"

#include <asm/processor-flags.h>
#include <assert.h>
#include <errno.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "shared/abi/pvflush_abi.h"
#include "vmm/base/layout.h"
#include "vmm/base/memory.h"
#include "vmm/base/msr.h"

/* From the Hyper-V Top-Level Functional Specification. */
#define HYPERV_CPUID_VENDOR	    0x40000000U
#define HYPERV_CPUID_INTERFACE	    0x40000001U
#define HYPERV_INTERFACE_HV1	    0x31237648U
#define HYPERV_MSR_GUEST_OS_ID	    0x40000000U
#define HYPERV_OPEN_SOURCE_OS	    (1ULL << 63)
#define HYPERV_FLUSH_SPACE_EX	    0x13U
#define HYPERV_VARIABLE_WORDS_SHIFT 17
#define HYPERV_ALL_ADDRESS_SPACES   (1ULL << 1)
#define HYPERV_SPARSE_SET	    0

struct hyperv_flush_input {
	uint64_t address_space;
	uint64_t flags;
	uint64_t set_format;
	uint64_t banks_present;
	uint64_t banks[VCPU_SET_WORDS];
};

/* The window is a page of code and then the inputs, none of which may cross a page. */
#define INPUT_STRIDE 1024U
static_assert(sizeof(struct hyperv_flush_input) <= INPUT_STRIDE, "an input fits its place");
static_assert(PVFLUSH_PAGE_SIZE + HELPER_VCPUS_MAX * INPUT_STRIDE <= LAYOUT_FLUSH_WINDOW_SIZE,
	      "every input fits the window");

/* No device inside KVM has this port, so a write to it ends KVM_RUN. */
#define RESULT_PORT 0xf4

static size_t input_offset(uint32_t number)
{
	return PVFLUSH_PAGE_SIZE + (size_t)number * INPUT_STRIDE;
}

/* Unpaged 32-bit code. EBP holds the call's control word, and EBX:ECX its input's address. */
static void write_code(uint8_t *page)
{
	/* KVM would patch the other vendor's instruction, but cannot in a read-only slot. */
	uint8_t call = __builtin_cpu_is("intel") ? 0xc1 : 0xd9;
	/* clang-format off */
	const uint8_t code[] = {
		0x89, 0xe8,		/* 0: mov %ebp, %eax */
		0x31, 0xd2,		/*    xor %edx, %edx */
		0x0f, 0x01, call,	/*    vmcall or vmmcall */
		0xe7, RESULT_PORT,	/*    out %eax, $RESULT_PORT */
		0xeb, 0xf5,		/*    jmp 0b */
	};
	/* clang-format on */

	memcpy(page, code, sizeof(code));
}

uint8_t *helper_window_create(int vm_fd, uint32_t helper_count, struct error *error)
{
	size_t size = size_round_up(input_offset(helper_count), PVFLUSH_PAGE_SIZE);
	void *window = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region slot = {
		.slot = MEMORY_MAX_REGIONS,
		.flags = KVM_MEM_READONLY,
		.guest_phys_addr = LAYOUT_FLUSH_WINDOW,
		.memory_size = size,
		.userspace_addr = (uintptr_t)window,
	};

	if (window == MAP_FAILED || ioctl(vm_fd, KVM_SET_USER_MEMORY_REGION, &slot)) {
		error_errno(error, "cannot map the helper vCPUs' memory");
		return NULL;
	}
	write_code(window);
	return window;
}

/* KVM takes a vCPU's hypercalls for Hyper-V's if it has this CPUID and the VM has an OS id. */
static int enable_hyperv(int fd)
{
	union {
		struct kvm_cpuid2 table;
		char room[sizeof(struct kvm_cpuid2) + 2 * sizeof(struct kvm_cpuid_entry2)];
	} cpuid = { .table.nent = 2 };

	cpuid.table.entries[0] = (struct kvm_cpuid_entry2){ .function = HYPERV_CPUID_VENDOR,
							    .eax = HYPERV_CPUID_INTERFACE };
	cpuid.table.entries[1] = (struct kvm_cpuid_entry2){ .function = HYPERV_CPUID_INTERFACE,
							    .eax = HYPERV_INTERFACE_HV1 };
	if (ioctl(fd, KVM_SET_CPUID2, &cpuid.table))
		return -1;
	return msr_write(fd, HYPERV_MSR_GUEST_OS_ID, HYPERV_OPEN_SOURCE_OS);
}

static int enter_protected_mode(int fd)
{
	struct kvm_segment flat = { .limit = UINT32_MAX, .present = 1, .db = 1, .s = 1, .g = 1 };
	struct kvm_sregs sregs;

	if (ioctl(fd, KVM_GET_SREGS, &sregs))
		return -1;
	flat.type = 0xb; /* code: readable, accessed */
	sregs.cs = flat;
	flat.type = 0x3; /* data: writable, accessed */
	sregs.ds = sregs.es = sregs.fs = sregs.gs = sregs.ss = flat;
	sregs.cr0 = X86_CR0_PE | X86_CR0_ET;
	/* With its APIC off, no IPI, NMI or INIT that the guest broadcasts reaches the helper. */
	sregs.apic_base = 0;
	return ioctl(fd, KVM_SET_SREGS, &sregs);
}

int helper_vcpu_init(struct helper_vcpu *helper, int fd, uint8_t *window, uint32_t number,
		     uint32_t guest_vcpus)
{
	uint32_t banks = (guest_vcpus + 63) / 64;
	struct kvm_mp_state runnable = { .mp_state = KVM_MP_STATE_RUNNABLE };
	struct kvm_regs regs = {
		.rip = LAYOUT_FLUSH_WINDOW,
		.rflags = X86_EFLAGS_FIXED,
		.rbp = HYPERV_FLUSH_SPACE_EX | banks << HYPERV_VARIABLE_WORDS_SHIFT,
		.rcx = LAYOUT_FLUSH_WINDOW + input_offset(number),
	};

	*helper = (struct helper_vcpu){
		.fd = fd,
		/* Port data is in the page after struct kvm_run. */
		.run = mmap(NULL, 2 * PVFLUSH_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
		.input = (struct hyperv_flush_input *)(window + input_offset(number)),
		.banks = banks,
	};
	*helper->input = (struct hyperv_flush_input){
		.flags = HYPERV_ALL_ADDRESS_SPACES,
		.set_format = HYPERV_SPARSE_SET,
		.banks_present = UINT64_MAX >> (64 - banks),
	};
	if (helper->run == MAP_FAILED || enable_hyperv(fd) || enter_protected_mode(fd) ||
	    ioctl(fd, KVM_SET_REGS, &regs))
		return -1;
	return ioctl(fd, KVM_SET_MP_STATE, &runnable);
}

int helper_vcpu_flush(struct helper_vcpu *helper, const struct vcpu_set *targets)
{
	const struct kvm_run *run = helper->run;
	uint32_t status;

	/* After a run that went wrong, the next result could be that of an older call. */
	if (helper->broken)
		return -1;
	helper->broken = true;

	/* Hyper-V's processor numbers are KVM's vCPU indices, which the guest cannot change. */
	memcpy(helper->input->banks, targets->words, helper->banks * sizeof(uint64_t));
	while (ioctl(helper->fd, KVM_RUN, 0))
		if (errno != EINTR)
			return -1;
	if (run->exit_reason != KVM_EXIT_IO || run->io.port != RESULT_PORT)
		return -1;

	helper->broken = false;
	memcpy(&status, (const char *)run + run->io.data_offset, sizeof(status));
	return status ? -1 : 0;
}
