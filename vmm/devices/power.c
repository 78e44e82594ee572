// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/power.h"

#include <string.h>

#include "vmm/kvm/vm.h"

#define PORT_KEYBOARD  0x64
#define KEYBOARD_RESET 0xfe

#define PVPANIC_PANICKED     (1U << 0)
#define PVPANIC_CRASH_KERNEL (1U << 1)

static uint32_t read_zero(void *ending, uint32_t offset)
{
	(void)ending, (void)offset;
	return 0;
}

static void write_acpi(void *ending, uint32_t offset, uint32_t value)
{
	if (PORT_SLEEP + offset == PORT_RESET)
		ending_set(ending, ENDING_CLEAN, "the guest rebooted");
	else if (value == SLEEP_OFF)
		ending_set(ending, ENDING_CLEAN, "the guest powered off");
}

/* There is no keyboard controller, but "reboot=k" is common on the command lines of VMs. */
static void write_keyboard(void *ending, uint32_t offset, uint32_t value)
{
	(void)offset;
	if (value == KEYBOARD_RESET)
		ending_set(ending, ENDING_CLEAN, "the guest rebooted");
}

static uint32_t read_pvpanic(void *ending, uint32_t offset)
{
	(void)ending, (void)offset;
	return PVPANIC_PANICKED | PVPANIC_CRASH_KERNEL;
}

static void write_pvpanic(void *ending, uint32_t offset, uint32_t value)
{
	(void)offset;
	if (value & (PVPANIC_PANICKED | PVPANIC_CRASH_KERNEL))
		ending_note_panic(ending, "its kernel reported a panic");
	if (value & PVPANIC_PANICKED)
		ending_set(ending, ENDING_FAILURE, "the guest crashed");
}

/* On a hardware-reduced machine, Linux reboots by a jump to where the firmware would start. */
static void write_reset_vector(const struct memory *memory)
{
	/* mov $PORT_RESET, %dx; out %al, %dx; hlt */
	static const uint8_t code[] = { 0xba, PORT_RESET & 0xff, PORT_RESET >> 8, 0xee, 0xf4 };

	memcpy(memory->regions[0].host + LAYOUT_RESET_VECTOR, code, sizeof(code));
}

void power_attach(struct vm *vm)
{
	static const struct bus_ops acpi = { read_zero, write_acpi };
	static const struct bus_ops keyboard = { read_zero, write_keyboard };
	static const struct bus_ops pvpanic = { read_pvpanic, write_pvpanic };

	write_reset_vector(&vm->memory);
	bus_add(&vm->ports, PORT_SLEEP, PORT_RESET + 1 - PORT_SLEEP, &acpi, &vm->ending);
	bus_add(&vm->ports, PORT_KEYBOARD, 1, &keyboard, &vm->ending);
	bus_add(&vm->ports, PORT_PVPANIC, 1, &pvpanic, &vm->ending);
}
