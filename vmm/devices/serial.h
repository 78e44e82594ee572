/* SPDX-License-Identifier: GPL-2.0-only */
/* A 16550A serial port on a stream. It loses no byte in either direction. */
#ifndef PVFLUSH_VMM_DEVICES_SERIAL_H
#define PVFLUSH_VMM_DEVICES_SERIAL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct bus;
struct error;
struct ioapic;
struct kernel_log;
struct stream;

struct serial {
	/* Set by the owner. */
	struct stream *stream;
	struct ioapic *ioapic;
	unsigned int irq;
	struct kernel_log *log; /* or NULL */

	pthread_mutex_t lock; /* guards the fields below, and the log */
	uint8_t interrupt_enable;
	uint8_t line_control;
	uint8_t modem_control;
	uint8_t scratch;
	uint8_t divisor[2];
	bool fifo_enabled;
	bool empty_unreported; /* the transmitter's interrupt is due once there is room */
	bool irq_raised;
};

/* Puts the registers at @port, and starts the stream. */
int serial_attach(struct serial *serial, struct bus *ports, uint16_t port, struct error *error);

#endif
