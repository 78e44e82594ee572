/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ACPI tables. The machine is "hardware-reduced": it has no PIC, PIT, RTC,
 * keyboard controller or PCI, and the tables say so, which spares the guest the probing.
 */
#ifndef PVFLUSH_VMM_BOOT_ACPI_H
#define PVFLUSH_VMM_BOOT_ACPI_H

struct memory;
struct vm_config;

/* Describes the vCPUs, the serial ports and @virtio_count virtio devices, at LAYOUT_ACPI. */
void acpi_write_tables(const struct memory *memory, const struct vm_config *options,
		       unsigned int virtio_count);

#endif
