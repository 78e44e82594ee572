/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes a CPU from PVH's 32-bit entry, or from a start-up IPI, to guest_main(). It also has the
 * code that moves between rings 0 and 3.
 */
#include "tests/flush/guest/layout.h"

#define KERNEL_CS32 0x18 /* in the boot GDT alone */

	.section .note.pvh, "a", @note
	.balign 4
	.long	4, 4, 18 /* XEN_ELFNOTE_PHYS32_ENTRY */
	.asciz	"Xen"
	.long	pvh_start

	.text
	.globl trampoline, trampoline_end, pvh_start
	.globl in_ring0, enter_ring3, guarded_wrmsr, halt
	.globl on_bad_opcode, on_protection_fault, on_wake

	.code16
trampoline:
	lgdtl	%cs:boot_gdt_pointer - trampoline
	mov	$0x11, %eax /* ET, PE */
	mov	%eax, %cr0
	ljmpl	$KERNEL_CS32, $protected_mode
boot_gdt_pointer:
	.word	4 * 8 - 1
	.long	boot_gdt
trampoline_end:

	.code32
pvh_start:
	mov	%ebx, start_info
	lgdt	boot_gdt_pointer
protected_mode:
	mov	$KERNEL_DS, %eax
	mov	%eax, %ds
	mov	%eax, %es
	mov	%eax, %ss
	mov	$0xa0, %eax /* PGE, PAE */
	mov	%eax, %cr4
	mov	$boot_level4, %eax
	mov	%eax, %cr3
	mov	$MSR_EFER, %ecx
	mov	$0x100, %eax /* LME */
	xor	%edx, %edx
	wrmsr
	mov	$0x80010031, %eax /* PG, WP, NE, ET, PE */
	mov	%eax, %cr0
	ljmp	$KERNEL_CS, $long_mode

	.code64
long_mode:
	mov	$MSR_APIC_BASE, %ecx
	rdmsr
	or	$0xc00, %eax /* x2APIC mode */
	wrmsr
	mov	$MSR_X2APIC_ID, %ecx
	rdmsr
	mov	%eax, %esi
	shl	$CPU_AREA_SHIFT, %eax
	lea	CPU_AREAS(%rax), %rdi
	lea	TRAP_STACK_TOP(%rdi), %rsp
	call	guest_main

/* enter_ring3(cpu, function): calls function(cpu), with interrupts off. */
enter_ring3:
	lea	USER_STACK_TOP(%rdi), %rax
	push	$USER_DS
	push	%rax
	push	$2
	push	$USER_CS
	push	%rsi
	iretq

/* in_ring0(a, b, function). UD2 is the one trap that every kind of KVM delivers. */
in_ring0:
	ud2
	ret

on_bad_opcode:
	addq	$2, (%rsp)
	call	*%rdx
	iretq

/* guarded_wrmsr(index, value): 1 if it was written, 0 after #GP. */
guarded_wrmsr:
	mov	%edi, %ecx
	mov	%esi, %eax
	mov	%rsi, %rdx
	shr	$32, %rdx
may_fault:
	wrmsr
	mov	$1, %eax
faulted:
	ret

on_protection_fault:
	add	$8, %rsp
	cmpq	$may_fault, (%rsp)
	jne	crash
	movq	$faulted, (%rsp)
	xor	%eax, %eax
	iretq
crash:
	push	$0
	push	$0
	lidt	(%rsp)
	ud2

/* halt(): the only place where interrupts are on, so on_wake need save no register. */
halt:
	sti
halting:
	hlt
	cli
	ret

/* An emulated host may let an interrupt in between STI and HLT, and the wake-up must not be lost. */
on_wake:
	cmpq	$halting, (%rsp)
	jne	1f
	incq	(%rsp)
1:	mov	$MSR_X2APIC_EOI, %ecx
	xor	%eax, %eax
	xor	%edx, %edx
	wrmsr
	iretq

	.data
	.globl start_info, boot_level4, identity_level2
	.balign PAGE
boot_level4:
	.quad	boot_level3 + 0x67
	.balign PAGE
boot_level3:
	.quad	identity_level2 + 0x67
	.balign PAGE
identity_level2:
	address = 0
	.rept	512
	.quad	address + 0xe7
	address = address + 0x200000
	.endr
boot_gdt:
	.quad	0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0x00cf9b000000ffff
start_info:
	.quad	0

	.section .note.GNU-stack, "", @progbits
