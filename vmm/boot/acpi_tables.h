/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of ACPI 6's fixed tables that this machine uses. */
#ifndef PVFLUSH_VMM_BOOT_ACPI_TABLES_H
#define PVFLUSH_VMM_BOOT_ACPI_TABLES_H

#include <stdint.h>

#pragma pack(push, 1)

struct acpi_rsdp {
	char signature[8];
	uint8_t checksum;
	char oem_id[6];
	uint8_t revision;
	uint32_t rsdt;
	uint32_t length;
	uint64_t xsdt;
	uint8_t extended_checksum;
	uint8_t reserved[3];
};

struct acpi_header {
	char signature[4];
	uint32_t length;
	uint8_t revision;
	uint8_t checksum;
	char oem_id[6];
	char oem_table_id[8];
	uint32_t oem_revision;
	char creator_id[4];
	uint32_t creator_revision;
};

#define ACPI_SPACE_IO	 1
#define ACPI_ACCESS_BYTE 1

struct acpi_register {
	uint8_t space;
	uint8_t bit_width;
	uint8_t bit_offset;
	uint8_t access_size;
	uint64_t address;
};

/* boot_flags */
#define FADT_NO_VGA	 (1U << 2)
#define FADT_NO_CMOS_RTC (1U << 5)
/* flags */
#define FADT_NO_POWER_BUTTON  (1U << 4)
#define FADT_NO_SLEEP_BUTTON  (1U << 5)
#define FADT_HAS_RESET	      (1U << 10)
#define FADT_HARDWARE_REDUCED (1U << 20)

struct acpi_fadt {
	struct acpi_header header;
	uint8_t fixed_hardware[73];
	uint16_t boot_flags;
	uint8_t reserved;
	uint32_t flags;
	struct acpi_register reset;
	uint8_t reset_value;
	uint16_t arm_boot_flags;
	uint8_t minor_version;
	uint64_t facs;
	uint64_t dsdt;
	struct acpi_register fixed_registers[8];
	struct acpi_register sleep_control;
	struct acpi_register sleep_status;
	uint64_t hypervisor_id;
};

_Static_assert(sizeof(struct acpi_fadt) == 276, "the FADT has the size of revision 6");

enum {
	MADT_APIC = 0,
	MADT_IOAPIC = 1,
	MADT_X2APIC = 9
};

#define MADT_ENABLED 1U

struct madt_apic {
	uint8_t type;
	uint8_t length;
	uint8_t uid;
	uint8_t id;
	uint32_t flags;
};

struct madt_x2apic {
	uint8_t type;
	uint8_t length;
	uint16_t reserved;
	uint32_t id;
	uint32_t flags;
	uint32_t uid;
};

struct madt_ioapic {
	uint8_t type;
	uint8_t length;
	uint8_t id;
	uint8_t reserved;
	uint32_t address;
	uint32_t first_irq;
};

/* A struct madt_apic or madt_x2apic for each processor follows this header. */
struct acpi_madt {
	struct acpi_header header;
	uint32_t lapic_address;
	uint32_t flags;
	struct madt_ioapic ioapic;
};

#pragma pack(pop)

#endif
