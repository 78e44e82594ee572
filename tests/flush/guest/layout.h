/* SPDX-License-Identifier: GPL-2.0-only */
/* The bare-metal guest's addresses. The first GiB is identity-mapped. It needs 96 MiB of RAM. */
#ifndef PVFLUSH_TESTS_FLUSH_GUEST_LAYOUT_H
#define PVFLUSH_TESTS_FLUSH_GUEST_LAYOUT_H

#define PAGE	   4096
#define MAX_CPUS   1024 /* APIC ids lie below this */
#define TRAMPOLINE 0x8000

#define FRAMES	    0x400000
#define FRAME_COUNT 256
#define BATCHES	    0x800000 /* a page for each APIC id, unless "batches=" moves them */

/* A struct cpu for each APIC id, with its two stacks at the end. */
#define CPU_AREAS      0x1000000
#define CPU_AREA_SHIFT 16
#define USER_STACK_TOP (1 << CPU_AREA_SHIFT)
#define TRAP_STACK_TOP (USER_STACK_TOP - 4 * PAGE)

/* These two are virtual addresses, outside the identity map. */
#define PROBE_WINDOW 0x40000000
#define BATCH_WINDOW 0x80000000

#define KERNEL_CS 0x08
#define KERNEL_DS 0x10
#define USER_DS	  0x1b
#define USER_CS	  0x23
#define TSS	  0x28

#define WAKE_VECTOR 0x30

#define MSR_APIC_BASE	 0x1b
#define MSR_X2APIC_ID	 0x802
#define MSR_X2APIC_EOI	 0x80b
#define MSR_X2APIC_SVR	 0x80f
#define MSR_X2APIC_ICR	 0x830
#define MSR_X2APIC_LINT0 0x835
#define MSR_EFER	 0xc0000080
#define MSR_STEAL_TIME	 0x4b564d03

#endif
