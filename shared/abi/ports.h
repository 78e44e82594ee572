/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the layout that the ASL sources include too, and so plain numbers only. */
#ifndef SHARED_ABI_PORTS_H
#define SHARED_ABI_PORTS_H

#define PORT_CONSOLE	 0x3f8
#define PORT_CHANNEL	 0x2f8
#define PORT_SERIAL_SIZE 8
#define PORT_PVPANIC	 0x505
#define PORT_SLEEP	 0x600
#define PORT_RESET	 0x601
#define PORT_COUNTERS	 0x610

#define IRQ_CHANNEL 3
#define IRQ_CONSOLE 4

#define SLEEP_TYPE_OFF 5

/* Stand-ins in virtio.asl, replaced for each device. */
#define TEMPLATE_UID	 0x5a5a5a01
#define TEMPLATE_ADDRESS 0x5a5a5a02
#define TEMPLATE_IRQ	 0x5a5a5a03

#endif
