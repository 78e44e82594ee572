// SPDX-License-Identifier: GPL-2.0-only
/*
 * A plugin for the lab's emulator. QEMU mishandles the interrupts of a CPU that runs a nested
 * guest in two ways, each rare, and each enough to hang the lab:
 *
 * - VMRUN delivers an injected interrupt, but leaves its vector behind as a pending exception. If
 *   the CPU is asked to pause before anything clears that, the guest gets the interrupt again,
 *   even with interrupts off. Linux then waits for a lock that it holds itself.
 * - An exit rewrites the CPU's word of pending events without a lock, and can erase one that the
 *   I/O thread has just posted. If that was the lab's timer, a vCPU that spins is never preempted.
 *
 * A request to poll the APIC cures both. QEMU then clears the pending exception, and finds any
 * interrupt that the APIC still holds. The request has no other effect on the emulated machine.
 *
 * The plugin corrects two more faults: one of CPUs that run in parallel, in disarm_ignne(), and one
 * of shadow paging, in trap_cr3_reads().
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>

/*
 * Debian has no headers for QEMU, so its functions are declared here. These are its plugin
 * interface.
 */
struct qemu_block;
struct qemu_instruction;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(void *, void *),
					   void *context);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);
/*
 * Up to QEMU 9.0, this returns the address of the instruction's bytes. In later versions it copies
 * the bytes to @copy, and returns their number.
 */
const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction, void *copy,
				  size_t size);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
					    void (*call)(unsigned int, void *), int flags,
					    void *context);

/* These are internal to QEMU, which exports them for its own modules. */
struct qemu_cpu;
struct qemu_version {
	int64_t major, minor;
};

struct glib_bytes {
	uint8_t *data;
	unsigned int length;
};

struct qemu_version **qmp_query_version(void *error);
struct qemu_cpu *qemu_get_cpu(int index);
void cpu_interrupt(struct qemu_cpu *cpu, int events);
void cpu_exit(struct qemu_cpu *cpu);
int x86_cpu_gdb_read_register(struct qemu_cpu *cpu, struct glib_bytes *value, int number);
uint32_t x86_lduw_phys(struct qemu_cpu *cpu, uint64_t address);
void x86_stw_phys(struct qemu_cpu *cpu, uint64_t address, uint32_t value);
struct glib_bytes *g_byte_array_new(void);
void g_byte_array_unref(struct glib_bytes *bytes);
__attribute__((weak)) void cpu_clear_ignne(void);
/* QEMU 9.0 renamed its global lock, so only one of these pairs exists. */
__attribute__((weak)) void qemu_mutex_lock_iothread_impl(const char *file, int line);
__attribute__((weak)) void qemu_mutex_unlock_iothread(void);
__attribute__((weak)) void bql_lock_impl(const char *file, int line);
__attribute__((weak)) void bql_unlock(void);

#define EVENT_POLL_APIC	  0x10
#define USES_NO_REGISTERS 0
#define READS_REGISTERS	  1
#define GDB_RAX		  0
#define OPCODE_RET	  0xc3
/*
 * A VMCB begins with two masks of control registers: one for reads that exit, and one for writes.
 */
#define VMCB_CR_READS  0
#define VMCB_CR_WRITES 2
#define CR(number)     (1U << (number))
#define SHADOWED_CRS   (CR(3) | CR(4))

int qemu_plugin_version;
static bool confuses_cr_reads;

/* QEMU 9.0 and 11.1 each refuse a plugin that names an earlier version of the interface. */
static __attribute__((constructor)) void choose_version(void)
{
	const struct qemu_version *qemu = *qmp_query_version(NULL);
	int64_t release = qemu->major * 100 + qemu->minor;

	qemu_plugin_version = release >= 1101 ? 7 : release >= 900 ? 2 : 1;
	confuses_cr_reads = release >= 901;
}

static void request_poll(unsigned int cpu_index, void *context)
{
	(void)context;
	/* The lock guards the word of pending events against the I/O thread. */
	(bql_lock_impl ?: qemu_mutex_lock_iothread_impl)(__FILE__, __LINE__);
	cpu_interrupt(qemu_get_cpu((int)cpu_index), EVENT_POLL_APIC);
	(bql_unlock ?: qemu_mutex_unlock_iothread)();
}

/*
 * QEMU serves the poll in place of a virtual interrupt that is due. The pause makes the CPU check
 * its events a second time, and so take that interrupt.
 */
static void request_poll_and_pause(unsigned int cpu_index, void *context)
{
	request_poll(cpu_index, context);
	cpu_exit(qemu_get_cpu((int)cpu_index));
}

/*
 * Whether @address is a VMCB of the lab's KVM under shadow paging. A nested guest can run VMRUN
 * too, and the address that it passes then stands for some other page of the lab's memory. The
 * plugin cannot see who runs the instruction, so it looks for the exact masks that KVM sets.
 */
static bool is_shadow_vmcb(struct qemu_cpu *cpu, uint64_t address)
{
	return address % PAGE_SIZE == 0 &&
	       x86_lduw_phys(cpu, address + VMCB_CR_READS) == SHADOWED_CRS &&
	       (x86_lduw_phys(cpu, address + VMCB_CR_WRITES) & ~(CR(0) | CR(8))) == SHADOWED_CRS;
}

/*
 * From 9.1 on, QEMU takes a read of any control register for one of CR0 when it decides whether
 * to exit. Under shadow paging, Linux then reads KVM's CR3 in place of its own, and dies at its
 * first page fault. So reads of CR0 are trapped too. KVM decodes the instruction itself, and so
 * gives the right register whatever the exit's code says.
 */
static void trap_cr3_reads(unsigned int cpu_index, void *context)
{
	struct qemu_cpu *cpu = qemu_get_cpu((int)cpu_index);
	struct glib_bytes *rax = g_byte_array_new();
	uint64_t vmcb;

	(void)context;
	x86_cpu_gdb_read_register(cpu, rax, GDB_RAX);
	memcpy(&vmcb, rax->data, sizeof(vmcb));
	g_byte_array_unref(rax);

	if (is_shadow_vmcb(cpu, vmcb))
		x86_stw_phys(cpu, vmcb + VMCB_CR_READS, SHADOWED_CRS | CR(0));
}

/*
 * KVM enters a guest by VMRUN, and runs STGI after each exit. Each of the two ends a block of
 * translated code, so QEMU serves a poll that is requested there before the next instruction.
 */
static void watch_block(void *first, void *second)
{
	static const uint8_t vmrun[] = { 0x0f, 0x01, 0xd8 }, stgi[] = { 0x0f, 0x01, 0xdc };
	/* Before version 7 of the interface, the first argument is the plugin's id. */
	const struct qemu_block *block = qemu_plugin_version < 7 ? second : first;
	size_t count = qemu_plugin_tb_n_insns(block);
	struct qemu_instruction *last = count ? qemu_plugin_tb_get_insn(block, count - 1) : NULL;
	uint8_t copy[sizeof(vmrun)];
	const void *code;

	if (!last || qemu_plugin_insn_size(last) != sizeof(copy))
		return;

	code = qemu_plugin_insn_data(last, copy, sizeof(copy));
	if ((uintptr_t)code == sizeof(copy))
		code = copy;
	if (!memcmp(code, vmrun, sizeof(vmrun))) {
		if (confuses_cr_reads)
			qemu_plugin_register_vcpu_insn_exec_cb(last, trap_cr3_reads,
							       READS_REGISTERS, NULL);
		qemu_plugin_register_vcpu_insn_exec_cb(last, request_poll_and_pause,
						       USES_NO_REGISTERS, NULL);
	} else if (!memcmp(code, stgi, sizeof(stgi))) {
		qemu_plugin_register_vcpu_insn_exec_cb(last, request_poll, USES_NO_REGISTERS, NULL);
	}
}

/*
 * Whenever any CPU loads x87 state, QEMU's cpu_clear_ignne() clears the IGNNE bit of the first CPU,
 * without a lock. The same word says whether that CPU uses nested paging and takes interrupts, so
 * the write can undo half of a VMRUN or of an exit. Only DOS-era software ever sets the bit, so the
 * function can safely return at once. No interface turns it off, so its code is patched.
 */
static int disarm_ignne(void)
{
	uint8_t *code = (uint8_t *)cpu_clear_ignne;
	uint8_t *page = code - (uintptr_t)code % PAGE_SIZE;

	if (!code)
		return 0;
	if (mprotect(page, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC))
		return -1;
	*code = OPCODE_RET;
	return mprotect(page, PAGE_SIZE, PROT_READ | PROT_EXEC);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info, (void)argc, (void)argv;
	qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block, NULL);
	return disarm_ignne();
}
