// SPDX-License-Identifier: GPL-2.0-only
/* What every guest has: the power-off state, the first serial port, and the pvpanic device. */
#include "shared/protocol/ports.h"

DefinitionBlock ("", "DSDT", 2, "PVFLSH", "PVFLUSH", 1)
{
	Name (\_S5, Package () { SLEEP_TYPE_OFF })

	Device (\_SB.COM1) {
		Name (_HID, EisaId ("PNP0501"))
		Name (_UID, 0)
		Name (_CRS, ResourceTemplate () {
			IO (Decode16, PORT_CONSOLE, PORT_CONSOLE, 1, PORT_SERIAL_SIZE)
			Interrupt (ResourceConsumer, Edge, ActiveHigh, Exclusive) { IRQ_CONSOLE }
		})
	}

	Device (\_SB.PANC) {
		Name (_HID, "QEMU0001")
		Name (_CRS, ResourceTemplate () {
			IO (Decode16, PORT_PVPANIC, PORT_PVPANIC, 1, 1)
		})
	}
}
