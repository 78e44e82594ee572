// SPDX-License-Identifier: GPL-2.0-only
/* The second serial port, for --channel serial. */
#include "shared/protocol/ports.h"

DefinitionBlock ("", "SSDT", 2, "PVFLSH", "CHANNEL", 1)
{
	Device (\_SB.COM2) {
		Name (_HID, EisaId ("PNP0501"))
		Name (_UID, 1)
		Name (_CRS, ResourceTemplate () {
			IO (Decode16, PORT_CHANNEL, PORT_CHANNEL, 1, PORT_SERIAL_SIZE)
			Interrupt (ResourceConsumer, Edge, ActiveHigh, Exclusive) { IRQ_CHANNEL }
		})
	}
}
