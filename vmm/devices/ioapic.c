// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/ioapic.h"

#include <linux/kvm.h>
#include <sys/ioctl.h>

#include "vmm/kvm/vm.h"

enum {
	WINDOW_SELECT = 0x00,
	WINDOW_DATA = 0x10,
	WINDOW_SIZE = 0x20
};
enum {
	REGISTER_ID = 0,
	REGISTER_VERSION = 1,
	REGISTER_ROUTES = 0x10
};

/* The 82093AA, which has no EOI register. */
#define IOAPIC_VERSION 0x11U
#define ID_MASK	       0x0f000000U

#define ROUTE_VECTOR_AND_MODE 0x7ffU
#define ROUTE_LOGICAL	      (1U << 11)
#define ROUTE_READ_ONLY	      ((1U << 12) | (1U << 14))
#define ROUTE_MASKED	      (1U << 16)
#define MSI_LOGICAL	      (1U << 2)

_Static_assert(IRQ_COUNT <= 64, "each pin has a bit in pending");

static void deliver_if_due(struct ioapic *ioapic, unsigned int pin)
{
	uint64_t route = ioapic->routes[pin], bit = UINT64_C(1) << pin;
	uint32_t id_low = (uint32_t)(route >> 56), id_high = (uint32_t)(route >> 49) & 0x7f;
	struct kvm_msi message = {
		.address_lo =
			LAYOUT_LAPIC | id_low << 12 | (route & ROUTE_LOGICAL ? MSI_LOGICAL : 0),
		.address_hi = id_high << 8,
		.data = route & ROUTE_VECTOR_AND_MODE,
	};

	if (!(ioapic->pending & bit) || (route & ROUTE_MASKED))
		return;
	ioapic->pending &= ~bit;
	/* This fails only if the guest has routed the pin to no APIC, and then nothing is due. */
	ioctl(ioapic->vm_fd, KVM_SIGNAL_MSI, &message);
}

void ioapic_raise(struct ioapic *ioapic, unsigned int pin)
{
	pthread_mutex_lock(&ioapic->lock);
	/*
	 * A masked pin stays pending: Linux masks a pin to move it, and the device will not raise
	 * it again.
	 */
	ioapic->pending |= UINT64_C(1) << pin;
	deliver_if_due(ioapic, pin);
	pthread_mutex_unlock(&ioapic->lock);
}

/* Returns IRQ_COUNT or more if the selected register is not part of a route. */
static unsigned int selected_pin(const struct ioapic *ioapic)
{
	return ((unsigned int)ioapic->selected - REGISTER_ROUTES) / 2;
}

static uint32_t read_selected(const struct ioapic *ioapic)
{
	unsigned int pin = selected_pin(ioapic);

	if (pin < IRQ_COUNT)
		return (uint32_t)(ioapic->routes[pin] >> (ioapic->selected % 2 * 32));
	if (ioapic->selected == REGISTER_VERSION)
		return (IRQ_COUNT - 1) << 16 | IOAPIC_VERSION;
	return ioapic->selected == REGISTER_ID ? ioapic->id : 0;
}

static void write_selected(struct ioapic *ioapic, uint32_t value)
{
	unsigned int pin = selected_pin(ioapic), shift = ioapic->selected % 2 * 32;

	if (ioapic->selected == REGISTER_ID)
		ioapic->id = value & ID_MASK;
	if (pin >= IRQ_COUNT)
		return;
	ioapic->routes[pin] &= ~((uint64_t)UINT32_MAX << shift);
	ioapic->routes[pin] |= ((uint64_t)value << shift) & ~(uint64_t)ROUTE_READ_ONLY;
	deliver_if_due(ioapic, pin);
}

static uint32_t read_window(void *device, uint32_t offset)
{
	struct ioapic *ioapic = device;
	uint32_t value;

	pthread_mutex_lock(&ioapic->lock);
	value = offset == WINDOW_DATA ? read_selected(ioapic) : ioapic->selected;
	pthread_mutex_unlock(&ioapic->lock);
	return value;
}

static void write_window(void *device, uint32_t offset, uint32_t value)
{
	struct ioapic *ioapic = device;

	pthread_mutex_lock(&ioapic->lock);
	if (offset == WINDOW_SELECT)
		ioapic->selected = (uint8_t)value;
	else if (offset == WINDOW_DATA)
		write_selected(ioapic, value);
	pthread_mutex_unlock(&ioapic->lock);
}

void ioapic_attach(struct ioapic *ioapic, struct vm *vm)
{
	static const struct bus_ops ops = { read_window, write_window };

	ioapic->vm_fd = vm->fd;
	pthread_mutex_init(&ioapic->lock, NULL);
	for (unsigned int pin = 0; pin < IRQ_COUNT; pin++)
		ioapic->routes[pin] = ROUTE_MASKED;
	bus_add(&vm->mmio, LAYOUT_IOAPIC, WINDOW_SIZE, &ops, ioapic);
}
