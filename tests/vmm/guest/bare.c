// SPDX-License-Identifier: GPL-2.0-only
/*
 * A 32-bit guest that boots in milliseconds. Its command line is a list of steps,
 * with a semicolon after each. After the last it powers off.
 */
#include <stdbool.h>
#include <stdint.h>

#include "shared/protocol/ports.h"

#define TRAMPOLINE	0x8000U
#define MSR_APIC_BASE	0x1bU
#define MSR_MISC_ENABLE 0x1a0U
#define MSR_APIC_ICR	0x830U
#define MSR_APIC_EOI	0x80bU
#define MSR_APIC_SPIV	0x80fU
#define MSR_SELF_IPI	0x83fU
#define APIC_ON		0x1ffU
#define VECTOR		32U
#define ICR_INIT_OTHERS 0xc4500U
#define ICR_SIPI_OTHERS 0xc4600U

/* Offsets in PVH's start info and in ACPI's tables. */
enum {
	INFO_CMDLINE = 24,
	INFO_RSDP = 32,
	INFO_MAP = 40,
	INFO_MAP_COUNT = 48,
	MAP_ENTRY = 24
};
enum {
	RSDP_XSDT = 24,
	TABLE_LENGTH = 4,
	XSDT_ENTRIES = 36,
	MADT_ENTRIES = 44
};

#define MADT_SIGNATURE 0x43495041U
#define MADT_IOAPIC    1

extern const char trampoline[], trampoline_ids[], trampoline_count[], trampoline_end[];
extern const char slow_handler[];
extern volatile uint32_t interrupts_taken;
void run(const char *info);

static void out(uint16_t port, uint8_t value)
{
	__asm__ volatile("outb %0, %1" : : "a"(value), "d"(port));
}

static uint32_t in(uint16_t port)
{
	uint32_t value;

	__asm__ volatile("inl %1, %0" : "=a"(value) : "d"(port));
	return value;
}

static void write_msr(uint32_t msr, uint32_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(0) : "memory");
}

static uint32_t read_msr(uint32_t msr)
{
	uint32_t value;

	__asm__ volatile("rdmsr" : "=a"(value) : "c"(msr) : "edx");
	return value;
}

static uint32_t word_at(const volatile char *place)
{
	return *(const volatile uint32_t *)place;
}

static const char *pointer_at(const char *place)
{
	return *(const char *const *)place;
}

static void print_number(uint32_t number, char end)
{
	if (number >= 10)
		print_number(number / 10, 0);
	out(PORT_CONSOLE, (uint8_t)('0' + number % 10));
	if (end)
		out(PORT_CONSOLE, (uint8_t)end);
}

static void say(const char *text)
{
	for (; *text && *text != ';'; text++)
		out(PORT_CONSOLE, (uint8_t)*text);
	out(PORT_CONSOLE, '\n');
}

/* Prints the start and end, in MiB, of each range of RAM above the first megabyte. */
static void print_memory(const char *info)
{
	for (uint32_t i = 2; i < word_at(info + INFO_MAP_COUNT); i++) {
		const uint64_t *entry = (const void *)(pointer_at(info + INFO_MAP) + i * MAP_ENTRY);

		print_number((uint32_t)(entry[0] >> 20), '-');
		print_number((uint32_t)((entry[0] + entry[1]) >> 20), ' ');
	}
}

static uint32_t count_listed_vcpus(const char *info)
{
	const char *slot = pointer_at(pointer_at(info + INFO_RSDP) + RSDP_XSDT) + XSDT_ENTRIES;
	const char *madt;
	uint32_t count = 0;

	while (word_at(pointer_at(slot)) != MADT_SIGNATURE)
		slot += sizeof(uint64_t);
	madt = pointer_at(slot);
	for (const char *entry = madt + MADT_ENTRIES; entry < madt + word_at(madt + TABLE_LENGTH);
	     entry += entry[1])
		count += entry[0] != MADT_IOAPIC;
	return count;
}

/* Waits for every vCPU that the MADT lists, and prints their number and the sum of their ids. */
static void start_vcpus(const char *info)
{
	volatile char *copy = (volatile char *)TRAMPOLINE;
	uint32_t listed = count_listed_vcpus(info);

	for (int i = 0; i < trampoline_end - trampoline; i++)
		copy[i] = trampoline[i];
	write_msr(MSR_APIC_BASE, 0xfee00d00);
	write_msr(MSR_APIC_ICR, ICR_INIT_OTHERS);
	write_msr(MSR_APIC_ICR, ICR_SIPI_OTHERS | TRAMPOLINE >> 12);
	while (word_at(copy + (trampoline_count - trampoline)) + 1 < listed)
		__asm__ volatile("pause");
	print_number(listed, ' ');
	print_number(word_at(copy + (trampoline_ids - trampoline)), '\n');
}

static void install_slow_handler(void)
{
	static uint32_t gates[2 * (VECTOR + 1)];
	uint32_t handler = (uintptr_t)slow_handler, table = (uintptr_t)gates;
	uint16_t pointer[] = { sizeof(gates) - 1, (uint16_t)table, (uint16_t)(table >> 16) };
	uint16_t code_segment;

	__asm__("mov %%cs, %0" : "=r"(code_segment));
	gates[2 * VECTOR] = (uint32_t)code_segment << 16 | (handler & 0xffffU);
	gates[2 * VECTOR + 1] = (handler & ~0xffffU) | 0x8e00U;
	__asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

/* Sends itself 12,000 interrupts, one at a time, and prints how many it took. */
static void take_interrupts(void)
{
	install_slow_handler();
	write_msr(MSR_APIC_BASE, 0xfee00d00);
	write_msr(MSR_APIC_SPIV, APIC_ON);
	for (int i = 0; i < 12000; i++) {
		write_msr(MSR_SELF_IPI, VECTOR);
		__asm__ volatile("mov %%esp, %%esi; mov $1f, %%ebx; sti; hlt; 1: mov %%esi, %%esp"
				 :
				 :
				 : "ebx", "ecx", "esi", "memory");
		write_msr(MSR_APIC_EOI, 0);
	}
	print_number(interrupts_taken, '\n');
}

/* Accesses every register of the serial port and the I/O APIC, and addresses with no device. */
static void poke_devices(void)
{
	volatile uint32_t *ioapic = (volatile uint32_t *)0xfec00000;

	for (uint32_t i = 0; i < 256; i++) {
		ioapic[0] = i;
		ioapic[4] = ~ioapic[4];
		ioapic[i] = ioapic[i];
		in((uint16_t)(PORT_CONSOLE - 128 + i));
	}
	print_number(in(0xcfc), ' ');
	print_number(*(volatile uint32_t *)0xc0000000, '\n');
}

static bool is(const char *step, const char *name)
{
	while (*name && *name == *step)
		name++, step++;
	return !*name;
}

static void take_last_step(const char *step)
{
	if (is(step, "reboot;"))
		out(PORT_RESET, 1);
	else if (is(step, "keyboard-reset;"))
		out(0x64, 0xfe);
	else if (is(step, "pvpanic;"))
		out(PORT_PVPANIC, 1);
	else if (is(step, "triple-fault;"))
		__asm__ volatile("ud2");
	else if (is(step, "halt;"))
		__asm__ volatile("hlt");
	else if (is(step, "idle;"))
		__asm__ volatile("sti; hlt");
	for (;;) {
		if (is(step, "flood;"))
			say("flood");
		/* With interrupts off, only this lets Bochs preempt the loop. */
		__asm__ volatile("pause");
	}
}

static void take_step(const char *step, const char *info)
{
	if (is(step, "say "))
		say(step + 4);
	else if (is(step, "open-tty;"))
		out(PORT_CONSOLE + 1, 1);
	else if (is(step, "memory;"))
		print_memory(info);
	else if (is(step, "vcpus;"))
		start_vcpus(info);
	else if (is(step, "poke;"))
		poke_devices();
	else if (is(step, "interrupts;"))
		take_interrupts();
	else if (is(step, "exits;"))
		print_number(in(PORT_COUNTERS + COUNTER_EXITS * COUNTER_WIDTH), '\n');
	else if (is(step, "misc-enable;"))
		print_number(read_msr(MSR_MISC_ENABLE), '\n');
	else if (is(step, "fill-pipe;"))
		for (int i = 0; i < 1200; i++)
			say("Sixty-four bytes a line, so that they are more than a pipeful..");
	else
		take_last_step(step);
}

void run(const char *info)
{
	const char *step = pointer_at(info + INFO_CMDLINE);

	for (const char *next = step; *next; next++) {
		if (*next == ';') {
			take_step(step, info);
			step = next + 1;
		}
	}
	out(PORT_SLEEP, SLEEP_OFF);
}
