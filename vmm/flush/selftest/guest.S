/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The self-test's guest: 64-bit code that the host copies to SELFTEST_CODE.
 * Each vCPU starts with RBX = its area and RBP = its number.
 *
 * The work is done in ring 3, because a KVM without hardware support emulates
 * ring 0, and an emulated read is never stale.
 */
#include "vmm/flush/selftest/layout.h"

	.section .rodata
	.globl selftest_guest, selftest_guest_halt, selftest_guest_end

/* Also the NMI handler, which is how the sleeper is woken. */
selftest_guest:
	lea	AREA_STACK_TOP(%rbx), %rsp
	push	$SELFTEST_USER_DS
	push	$0
	push	$2
	push	$SELFTEST_USER_CS
	lea	user(%rip), %rax
	push	%rax
	iretq

/* The #UD handler. */
selftest_guest_halt:
	hlt
	jmp	selftest_guest_halt

user:
	cmp	$SELFTEST_WRITER, %ebp
	je	writer

/* The round is read first, so the probe is read after that round's flush has returned. */
victim:
	mov	SELFTEST_ROUND, %eax
	mov	SELFTEST_PROBE, %edx
	cmp	AREA_ANSWERED(%rbx), %eax
	je	1f
	mov	%edx, AREA_SEEN(%rbx)
	mov	%eax, AREA_ANSWERED(%rbx)
1:	cmp	$SELFTEST_SLEEPER, %ebp
	jne	victim
	ud2

/* The host cannot do this part: shadow paging has to see the writes. */
writer:
	mov	%eax, SELFTEST_DOORBELL
	addq	$4096, SELFTEST_AREA(SELFTEST_SPINNER) + AREA_PROBE_PTE
	addq	$4096, SELFTEST_AREA(SELFTEST_SLEEPER) + AREA_PROBE_PTE
	mov	%eax, SELFTEST_DOORBELL
	jmp	writer
selftest_guest_end:

	.section .note.GNU-stack, "", @progbits
