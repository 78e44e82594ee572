/* SPDX-License-Identifier: GPL-2.0-only */
/* Every address, port and interrupt that the guest sees. */
#ifndef PVFLUSH_VMM_BASE_LAYOUT_H
#define PVFLUSH_VMM_BASE_LAYOUT_H

#include "shared/lib/size.h"

/* The data that a kernel is handed at boot, in RAM below the legacy area. */
#define LAYOUT_GDT	 0x500U
#define LAYOUT_BOOT_INFO 0x7000U
#define LAYOUT_CMDLINE	 0x20000U

/* The legacy area is reserved in the memory map. The ACPI tables lie where a BIOS has them. */
#define LAYOUT_LEGACY_START 0x9fc00U
#define LAYOUT_ACPI	    0xe0000U
#define LAYOUT_RESET_VECTOR 0xffff0U
#define LAYOUT_LEGACY_END   0x100000U

/* The hole for devices is one whole gigabyte, so that 1 GiB pages fit on both sides. */
#define LAYOUT_HOLE_START (3 * GIB)
#define LAYOUT_HOLE_END	  (4 * GIB)

#define LAYOUT_VIRTIO	   0xd0000000U
#define LAYOUT_VIRTIO_SIZE 0x1000U
/* The helper engine's read-only memory slot. */
#define LAYOUT_FLUSH_WINDOW	 0xe0000000U
#define LAYOUT_FLUSH_WINDOW_SIZE (4 * MIB)
#define LAYOUT_IOAPIC		 0xfec00000U
#define LAYOUT_LAPIC		 0xfee00000U
/* Intel's KVM keeps a page table (one page) and a TSS (three pages) of its own here. */
#define LAYOUT_IDENTITY_MAP 0xfffbc000U
#define LAYOUT_TSS	    0xfffbd000U

#include "shared/protocol/ports.h"

/* The first id that an APIC has only in x2APIC mode. */
#define FIRST_X2APIC_ID 255U

#define IRQ_FIRST_VIRTIO   16U
#define VIRTIO_MAX_DEVICES 48U
#define IRQ_COUNT	   (IRQ_FIRST_VIRTIO + VIRTIO_MAX_DEVICES)

#endif
