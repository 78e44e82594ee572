/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory of the self-test's guest, for guest.S and selftest.c. All of it but the probe is
 * identity-mapped.
 */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_LAYOUT_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_LAYOUT_H

#define SELFTEST_ROUNDS 32

/* The vCPUs' indices. selftest.h describes their roles. */
#define SELFTEST_WRITER	 0
#define SELFTEST_SPINNER 1
#define SELFTEST_SLEEPER 2
#define SELFTEST_VCPUS	 3

#define SELFTEST_CODE	    0x1000
#define SELFTEST_GDT	    0x2000
#define SELFTEST_IDT	    0x2100
#define SELFTEST_TSS	    0x2400
#define SELFTEST_ROUND	    0x3000 /* holds the last round whose flush has returned */
#define SELFTEST_TRAP_STACK 0x5000 /* the top of the stack */

/* Each vCPU has an area of its own, with page tables that no other vCPU walks. */
#define SELFTEST_AREA(vcpu) (0x10000 + 0x8000 * (vcpu))
#define AREA_TABLES	    0x0000 /* four levels, from the top */
#define AREA_PROBE_PTE	    0x3000
#define AREA_STEAL_TIME	    0x4000
#define AREA_ANSWERED	    0x5000 /* the last round in which the vCPU has read the probe */
#define AREA_SEEN	    0x5004 /* what the vCPU read in that round */
#define AREA_STACK_TOP	    0x8000

/* Frame N holds the number N, and is what the probe should map in round N. */
#define SELFTEST_FRAMES	  0x40000
#define SELFTEST_RAM_SIZE 0x100000
#define SELFTEST_DOORBELL 0x1ff000 /* not RAM, so a write ends KVM_RUN */
#define SELFTEST_PROBE	  0x200000

#define SELFTEST_KERNEL_CS 0x08
#define SELFTEST_KERNEL_DS 0x10
#define SELFTEST_USER_DS   0x1b
#define SELFTEST_USER_CS   0x23

#endif
