/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An I/O APIC whose pins are all edge-triggered. It delivers them as MSIs, with the extended
 * destination field, and so reaches APIC ids of up to 15 bits.
 */
#ifndef PVFLUSH_VMM_DEVICES_IOAPIC_H
#define PVFLUSH_VMM_DEVICES_IOAPIC_H

#include <pthread.h>
#include <stdint.h>

#include "vmm/base/layout.h"

struct vm;

struct ioapic {
	int vm_fd;
	pthread_mutex_t lock; /* taken last, under any device's lock */
	uint8_t selected;
	uint32_t id;
	uint64_t routes[IRQ_COUNT];
	uint64_t pending; /* a bit for each pin that was raised while masked */
};

void ioapic_attach(struct ioapic *ioapic, struct vm *vm);

/* Sends an edge on @pin, at once or when the guest unmasks it. Any thread may call this. */
void ioapic_raise(struct ioapic *ioapic, unsigned int pin);

#endif
