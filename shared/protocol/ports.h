/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a guest finds the machine's devices. The ASL sources include this, so it has only plain macros. */
#ifndef SHARED_PROTOCOL_PORTS_H
#define SHARED_PROTOCOL_PORTS_H

#define PORT_CONSOLE	 0x3f8
#define PORT_CHANNEL	 0x2f8
#define PORT_SERIAL_SIZE 8
#define PORT_PVPANIC	 0x505
#define PORT_SLEEP	 0x600
#define PORT_RESET	 0x601

/* With --guest-counters, each of these ports gives the low 32 bits of a sum over all vCPUs. */
#define PORT_COUNTERS	     0x610
#define COUNTER_WIDTH	     4
#define COUNTER_HALT_EXITS   0
#define COUNTER_HALT_WAKEUPS 1
#define COUNTER_EXITS	     2
#define COUNTER_HOST_FAULTS  3
#define COUNTER_COUNT	     4

#define IRQ_CHANNEL 3
#define IRQ_CONSOLE 4

/* Writing SLEEP_OFF to PORT_SLEEP powers off. It holds ACPI's SLP_EN bit and the sleep type. */
#define SLEEP_TYPE_OFF 5
#define SLEEP_OFF      (0x20 | SLEEP_TYPE_OFF << 2)

/* The virtiofs tag of a share, from its number. */
#define SHARE_TAG "share%u"

/* Placeholders in virtio.asl, which the VMM replaces for each device. */
#define TEMPLATE_UID	 0x5a5a5a01
#define TEMPLATE_ADDRESS 0x5a5a5a02
#define TEMPLATE_IRQ	 0x5a5a5a03

#endif
