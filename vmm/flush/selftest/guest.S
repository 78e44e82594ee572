/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The self-test's guest: 64-bit code that the host copies to SELFTEST_CODE.
 * Each vCPU starts with RBX = its area and RBP = its number. With PCIDs, R12 is
 * the CR3 under which it reads, and R13 the one under which it waits; else both are 0.
 *
 * The work is done in ring 3, because a KVM without hardware support emulates
 * ring 0, and an emulated read is never stale.
 */
#include "vmm/flush/selftest/layout.h"

	.section .rodata
	.globl selftest_guest, selftest_guest_trap, selftest_guest_end

/* The entry point is also the handler of NMIs, with which the sleeper is woken. */
selftest_guest:
	test	%r12, %r12
	jz	1f
	mov	%r12, %cr3
1:	lea	AREA_STACK_TOP(%rbx), %rsp
	push	$SELFTEST_USER_DS
	push	$0
	/* No interrupt ever comes, but Bochs cannot preempt a guest that masks them. */
	push	$0x202
	push	$SELFTEST_USER_CS
	lea	user(%rip), %rax
	push	%rax
	iretq

/* The #UD handler. A reader that has read the probe in round EAX waits here for the next round. */
selftest_guest_trap:
	test	%r13, %r13
	jz	1f
	mov	%r13, %cr3
1:	mov	%eax, AREA_ANSWERED(%rbx)
	cmp	$SELFTEST_SLEEPER, %ebp
	je	3f
2:	cmp	SELFTEST_ROUND, %eax
	je	2b
	jmp	selftest_guest
3:	hlt
	jmp	3b

user:
	cmp	$SELFTEST_WRITER, %ebp
	je	writer

/* The round is read first, so the probe is read after that round's flush has returned. */
reader:
	mov	SELFTEST_ROUND, %eax
	mov	SELFTEST_PROBE, %edx
	cmp	AREA_ANSWERED(%rbx), %eax
	je	reader
	mov	%edx, AREA_SEEN(%rbx)
	cmp	$SELFTEST_SLEEPER, %ebp
	je	1f
	test	%r13, %r13
	jnz	1f
	/*
	 * Without PCIDs the spinner goes on reading, and so reloads an entry that was flushed too
	 * early.
	 */
	mov	%eax, AREA_ANSWERED(%rbx)
	jmp	reader
1:	ud2

/* The guest itself must remap the probes, because shadow paging has to see the writes. */
writer:
	movl	$0, SELFTEST_DOORBELL
	addq	$4096, SELFTEST_AREA(SELFTEST_SPINNER) + AREA_PROBE_PTE
	addq	$4096, SELFTEST_AREA(SELFTEST_SLEEPER) + AREA_PROBE_PTE
	movl	$1, SELFTEST_DOORBELL
	jmp	writer
selftest_guest_end:

	.section .note.GNU-stack, "", @progbits
