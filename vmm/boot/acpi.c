// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/boot/acpi.h"

#include <stdio.h>
#include <string.h>

#include "shared/lib/vm_config.h"
#include "vmm/base/layout.h"
#include "vmm/base/memory.h"
#include "vmm/boot/acpi_tables.h"

/* iasl compiles these from the .asl files. */
#include "vmm/boot/channel.hex"
#include "vmm/boot/dsdt.hex"
#include "vmm/boot/virtio.hex"

#define AREA_SIZE  (LAYOUT_RESET_VECTOR - LAYOUT_ACPI)
#define MAX_TABLES (VIRTIO_MAX_DEVICES + 3)
#define OEM_ID	   "PVFLSH"

_Static_assert(CPULIST_MAX * sizeof(struct madt_x2apic) + MAX_TABLES * 512 < AREA_SIZE,
	       "the tables of the largest guest fit");

struct acpi_writer {
	uint8_t *area;
	uint32_t used;
	uint64_t tables[MAX_TABLES]; /* for the XSDT */
	unsigned int table_count;
};

static void *append(struct acpi_writer *writer, const void *bytes, size_t size)
{
	void *copy = memcpy(writer->area + writer->used, bytes, size);

	writer->used += (uint32_t)size;
	return copy;
}

/* Returns the byte that makes @bytes add up to zero. */
static uint8_t checksum(const void *bytes, size_t size)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum -= ((const uint8_t *)bytes)[i];
	return sum;
}

static struct acpi_header make_header(const char signature[4], uint8_t revision)
{
	struct acpi_header header = {
		.revision = revision,
		.oem_id = OEM_ID,
		.oem_table_id = "PVFLUSH",
		.creator_id = "PVFL",
	};

	memcpy(header.signature, signature, sizeof(header.signature));
	return header;
}

/* Ends the table that began at @header, and returns its address. */
static uint64_t finish_table(struct acpi_writer *writer, struct acpi_header *header)
{
	uint32_t offset = (uint32_t)((uint8_t *)header - writer->area);

	header->length = writer->used - offset;
	header->checksum = 0;
	header->checksum = checksum(header, header->length);
	writer->used = (uint32_t)size_round_up(writer->used, 8);
	return LAYOUT_ACPI + offset;
}

static void finish_and_list(struct acpi_writer *writer, struct acpi_header *header)
{
	writer->tables[writer->table_count++] = finish_table(writer, header);
}

static struct acpi_register port_register(uint16_t port)
{
	return (struct acpi_register){ ACPI_SPACE_IO, 8, 0, ACPI_ACCESS_BYTE, port };
}

static void write_fadt(struct acpi_writer *writer)
{
	struct acpi_fadt fadt = {
		.header = make_header("FACP", 6),
		.boot_flags = FADT_NO_VGA | FADT_NO_CMOS_RTC,
		.flags = FADT_NO_POWER_BUTTON | FADT_NO_SLEEP_BUTTON | FADT_HAS_RESET |
			 FADT_HARDWARE_REDUCED,
		.reset = port_register(PORT_RESET),
		.reset_value = 1,
		.dsdt = finish_table(writer, append(writer, dsdt_aml_code, sizeof(dsdt_aml_code))),
		.sleep_control = port_register(PORT_SLEEP),
		.sleep_status = port_register(PORT_SLEEP),
	};

	finish_and_list(writer, append(writer, &fadt, sizeof(fadt)));
}

static void append_processor(struct acpi_writer *writer, uint32_t index, uint32_t id)
{
	struct madt_apic apic = { MADT_APIC, sizeof(apic), (uint8_t)index, (uint8_t)id,
				  MADT_ENABLED };
	struct madt_x2apic x2apic = { MADT_X2APIC, sizeof(x2apic), 0, id, MADT_ENABLED, index };

	/* Linux ignores the long form for an id that fits in the short one. */
	if (id < FIRST_X2APIC_ID)
		append(writer, &apic, sizeof(apic));
	else
		append(writer, &x2apic, sizeof(x2apic));
}

static void write_madt(struct acpi_writer *writer, const struct vm_config *options)
{
	struct acpi_madt madt = {
		.header = make_header("APIC", 4),
		.lapic_address = LAYOUT_LAPIC,
		.ioapic = { .type = MADT_IOAPIC,
			    .length = sizeof(madt.ioapic),
			    .address = LAYOUT_IOAPIC },
	};
	struct acpi_header *header = append(writer, &madt, sizeof(madt));

	for (uint32_t i = 0; i < options->vcpu_count; i++)
		append_processor(writer, i, vm_config_apic_id(options, i));
	finish_and_list(writer, header);
}

static void replace_word(void *table, const void *placeholder, const void *value)
{
	memcpy(memmem(table, sizeof(virtio_aml_code), placeholder, 4), value, 4);
}

static void write_virtio_ssdt(struct acpi_writer *writer, uint32_t index)
{
	void *table = append(writer, virtio_aml_code, sizeof(virtio_aml_code));
	char name[16];

	snprintf(name, sizeof(name), "V%03u", index);
	replace_word(table, "VXXX", name);
	replace_word(table, &(uint32_t){ TEMPLATE_UID }, &index);
	replace_word(table, &(uint32_t){ TEMPLATE_ADDRESS },
		     &(uint32_t){ LAYOUT_VIRTIO + index * LAYOUT_VIRTIO_SIZE });
	replace_word(table, &(uint32_t){ TEMPLATE_IRQ }, &(uint32_t){ IRQ_FIRST_VIRTIO + index });
	finish_and_list(writer, table);
}

static void write_root(struct acpi_writer *writer)
{
	struct acpi_header xsdt = make_header("XSDT", 1);
	struct acpi_header *header = append(writer, &xsdt, sizeof(xsdt));
	struct acpi_rsdp rsdp = {
		.signature = "RSD PTR ",
		.oem_id = OEM_ID,
		.revision = 2,
		.length = sizeof(rsdp),
	};

	append(writer, writer->tables, writer->table_count * sizeof(writer->tables[0]));
	rsdp.xsdt = finish_table(writer, header);
	rsdp.checksum = checksum(&rsdp, offsetof(struct acpi_rsdp, length));
	rsdp.extended_checksum = checksum(&rsdp, sizeof(rsdp));
	memcpy(writer->area, &rsdp, sizeof(rsdp));
}

void acpi_write_tables(const struct memory *memory, const struct vm_config *options,
		       unsigned int virtio_count)
{
	struct acpi_writer writer = {
		.area = memory->regions[0].host + LAYOUT_ACPI,
		.used = (uint32_t)size_round_up(sizeof(struct acpi_rsdp), 8),
	};

	write_fadt(&writer);
	write_madt(&writer, options);
	if (options->channel == CHANNEL_SERIAL)
		finish_and_list(&writer,
				append(&writer, channel_aml_code, sizeof(channel_aml_code)));
	for (uint32_t i = 0; i < virtio_count; i++)
		write_virtio_ssdt(&writer, i);
	write_root(&writer);
}
