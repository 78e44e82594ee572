// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/serial.h"

#include <linux/serial_reg.h>

#include "vmm/base/bus.h"
#include "vmm/devices/ioapic.h"
#include "vmm/devices/kernel_log.h"
#include "vmm/devices/stream.h"

#define FIFO_SIZE	 16U
#define IIR_FIFO_ENABLED 0xc0U

/*
 * Input is held back until the guest has opened the port, since a driver throws away the input that
 * it finds while it sets the port up. It is also held back while the guest drops RTS for flow
 * control.
 */
static bool has_input(const struct serial *serial)
{
	return (serial->interrupt_enable & UART_IER_RDI) &&
	       (serial->modem_control & UART_MCR_RTS) && stream_readable(serial->stream);
}

static bool has_room(const struct serial *serial)
{
	return stream_writable(serial->stream) >= FIFO_SIZE;
}

static uint8_t interrupt_cause(const struct serial *serial)
{
	if (has_input(serial))
		return UART_IIR_RDI;
	if ((serial->interrupt_enable & UART_IER_THRI) && serial->empty_unreported &&
	    has_room(serial))
		return UART_IIR_THRI;
	return UART_IIR_NO_INT;
}

static void update_irq_and_unlock(struct serial *serial)
{
	bool due = interrupt_cause(serial) != UART_IIR_NO_INT;

	if (due && !serial->irq_raised)
		ioapic_raise(serial->ioapic, serial->irq);
	serial->irq_raised = due;
	pthread_mutex_unlock(&serial->lock);
}

static uint8_t read_modem_status(const struct serial *serial)
{
	uint8_t control = serial->modem_control;

	if (!(control & UART_MCR_LOOP))
		return UART_MSR_DCD | UART_MSR_DSR | UART_MSR_CTS;
	return (control & UART_MCR_RTS ? UART_MSR_CTS : 0) |
	       (control & UART_MCR_DTR ? UART_MSR_DSR : 0) |
	       (control & UART_MCR_OUT1 ? UART_MSR_RI : 0) |
	       (control & UART_MCR_OUT2 ? UART_MSR_DCD : 0);
}

static uint8_t read_register(struct serial *serial, uint32_t offset)
{
	uint8_t value = 0;

	switch (offset) {
	case UART_RX:
		if (has_input(serial))
			stream_read(serial->stream, &value, 1);
		return value;
	case UART_IER:
		return serial->interrupt_enable;
	case UART_IIR:
		value = interrupt_cause(serial);
		if (value == UART_IIR_THRI)
			serial->empty_unreported = false;
		return value | (serial->fifo_enabled ? IIR_FIFO_ENABLED : 0);
	case UART_LCR:
		return serial->line_control;
	case UART_MCR:
		return serial->modem_control;
	case UART_LSR:
		return (has_input(serial) ? UART_LSR_DR : 0) |
		       (has_room(serial) ? UART_LSR_THRE | UART_LSR_TEMT : 0);
	case UART_MSR:
		return read_modem_status(serial);
	default:
		return serial->scratch;
	}
}

static void transmit(struct serial *serial, uint8_t byte)
{
	serial->empty_unreported = true;
	if (serial->modem_control & UART_MCR_LOOP)
		return;

	/*
	 * If the guest did not wait for room, its vCPU waits here. That holds up no flush, since
	 * the vCPU is outside KVM_RUN.
	 */
	while (!stream_write(serial->stream, &byte, 1)) {
		pthread_mutex_unlock(&serial->lock);
		stream_wait_writable(serial->stream);
		pthread_mutex_lock(&serial->lock);
	}

	/*
	 * The kernel turns the port's interrupts off for its own messages, and never for a
	 * program's.
	 */
	if (serial->log && !serial->interrupt_enable)
		kernel_log_put(serial->log, byte);
}

static void write_register(struct serial *serial, uint32_t offset, uint8_t value)
{
	switch (offset) {
	case UART_TX:
		transmit(serial, value);
		break;
	case UART_IER:
		if (value & ~serial->interrupt_enable & UART_IER_THRI)
			serial->empty_unreported = true;
		serial->interrupt_enable = value & 0x0f;
		break;
	case UART_FCR:
		serial->fifo_enabled = value & UART_FCR_ENABLE_FIFO;
		break;
	case UART_LCR:
		serial->line_control = value;
		break;
	case UART_MCR:
		serial->modem_control = value & 0x1f;
		break;
	case UART_SCR:
		serial->scratch = value;
		break;
	}
}

static bool is_divisor(const struct serial *serial, uint32_t offset)
{
	return (serial->line_control & UART_LCR_DLAB) && offset < sizeof(serial->divisor);
}

static uint32_t read_port(void *device, uint32_t offset)
{
	struct serial *serial = device;
	uint8_t value;

	pthread_mutex_lock(&serial->lock);
	value = is_divisor(serial, offset) ? serial->divisor[offset] :
					     read_register(serial, offset);
	update_irq_and_unlock(serial);
	return value;
}

static void write_port(void *device, uint32_t offset, uint32_t value)
{
	struct serial *serial = device;

	pthread_mutex_lock(&serial->lock);
	if (is_divisor(serial, offset))
		serial->divisor[offset] = (uint8_t)value;
	else
		write_register(serial, offset, (uint8_t)value);
	update_irq_and_unlock(serial);
}

static void notify(void *device)
{
	struct serial *serial = device;

	pthread_mutex_lock(&serial->lock);
	/*
	 * Send a new edge even if the line never fell: Linux's handler gives up after too many
	 * bytes.
	 */
	serial->irq_raised = false;
	update_irq_and_unlock(serial);
}

int serial_attach(struct serial *serial, struct bus *ports, uint16_t port, struct error *error)
{
	static const struct bus_ops ops = { read_port, write_port };

	pthread_mutex_init(&serial->lock, NULL);
	bus_add(ports, port, PORT_SERIAL_SIZE, &ops, serial);
	serial->stream->notify = notify;
	serial->stream->device = serial;
	return stream_start(serial->stream, error);
}
