// SPDX-License-Identifier: GPL-2.0-only
/* One virtio-mmio device. acpi.c makes a copy for each, with its own name and numbers. */
#include "shared/protocol/ports.h"

DefinitionBlock ("", "SSDT", 2, "PVFLSH", "VIRTIO", 1)
{
	Device (\_SB.VXXX) {
		Name (_HID, "LNRO0005")
		Name (_UID, TEMPLATE_UID)
		Name (_CCA, 1)
		Name (_CRS, ResourceTemplate () {
			Memory32Fixed (ReadWrite, TEMPLATE_ADDRESS, 0x200)
			Interrupt (ResourceConsumer, Edge, ActiveHigh, Exclusive) { TEMPLATE_IRQ }
		})
	}
}
