/* SPDX-License-Identifier: GPL-2.0-only */
/* The entry points of the bare-metal guest. */

	.section .note.pvh, "a", @note
	.balign 4
	.long 4, 4, 18
	.asciz "Xen"
	.long _start

	.text
	.globl _start
_start:
	mov $stack_top, %esp
	push %ebx
	call run

/* Counts itself, and spins for a while with interrupts off. It returns to where ebx points. */
	.globl slow_handler, interrupts_taken
slow_handler:
	incl interrupts_taken
	mov $300000, %ecx
1:	loop 1b
	jmp *%ebx

/* Copied below 1 MiB, where the other vCPUs start. Each adds its id, counts itself and halts. */
	.code16
	.balign 4
	.globl trampoline, trampoline_ids, trampoline_count, trampoline_end
trampoline:
	mov $0xb, %eax
	xor %ecx, %ecx
	cpuid
	lock addl %edx, %cs:trampoline_ids - trampoline
	lock incl %cs:trampoline_count - trampoline
1:	hlt
	jmp 1b
	.balign 4
trampoline_ids:
	.long 0
trampoline_count:
	.long 0
trampoline_end:

	.bss
interrupts_taken:
	.skip 4
	.skip 4096
stack_top:

	.section .note.GNU-stack, "", @progbits
