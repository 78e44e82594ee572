// SPDX-License-Identifier: GPL-2.0-only
/* The command line, the console, and privileged instructions for callers in ring 3. */
#include <stddef.h>

#include "shared/protocol/ports.h"
#include "tests/flush/guest/guest.h"

#define START_INFO_WORDS 3 /* the index of the command line's address */

/* ACPI's PM1a control register, where QEMU's firmware puts it. */
#define QEMU_PORT_SLEEP 0x604
#define QEMU_SLEEP_OFF	0x2000

extern const uint64_t *start_info;
ring0_fn halt;

static char command_line[512];

bool write_msr(uint32_t index, uint64_t value)
{
	return in_ring0(index, value, guarded_wrmsr);
}

uint64_t read_msr(uint32_t index)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(index));
	return (uint64_t)high << 32 | low;
}

static uint64_t cpuid(uint64_t leaf, uint64_t result)
{
	uint32_t *registers = (uint32_t *)result;

	__asm__("cpuid"
		: "=a"(registers[0]), "=b"(registers[1]), "=c"(registers[2]), "=d"(registers[3])
		: "a"(leaf), "c"(0));
	return 0;
}

void read_cpuid(uint32_t leaf, uint32_t registers[4])
{
	in_ring0(leaf, (uintptr_t)registers, cpuid);
}

static uint64_t in(uint64_t port, uint64_t unused)
{
	uint32_t value;

	(void)unused;
	__asm__ volatile("inl %w1, %0" : "=a"(value) : "d"(port));
	return value;
}

uint32_t read_port(uint16_t port)
{
	return (uint32_t)in_ring0(port, 0, in);
}

static uint64_t out(uint64_t port, uint64_t byte)
{
	__asm__ volatile("outb %b0, %w1" : : "a"(byte), "d"(port));
	return 0;
}

static uint64_t out_word(uint64_t port, uint64_t word)
{
	__asm__ volatile("outw %w0, %w1" : : "a"(word), "d"(port));
	return 0;
}

/* Interrupts are off at all other times, so a wake-up that comes early is not lost. */
void halt_until_interrupt(void)
{
	in_ring0(0, 0, halt);
}

void halt_for_good(void)
{
	for (;;)
		halt_until_interrupt();
}

void power_off(void)
{
	in_ring0(PORT_SLEEP, SLEEP_OFF, out);
	in_ring0(QEMU_PORT_SLEEP, QEMU_SLEEP_OFF, out_word);
	halt_for_good();
}

static void print(const char *text)
{
	while (*text)
		in_ring0(PORT_CONSOLE, (uint8_t)*text++, out);
}

void report(const char *name, uint64_t value)
{
	char digits[24], *first = digits + sizeof(digits);

	*--first = '\0';
	*--first = '\n';
	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	*--first = '=';
	print(name);
	print(first);
}

void end_with_verdict(const char *verdict)
{
	print("verdict=");
	print(verdict);
	print("\n");
	power_off();
}

void fail(const char *name, uint64_t value)
{
	report(name, value);
	end_with_verdict("fail");
}

void expect(const char *name, uint64_t value, uint64_t expected)
{
	if (value != expected)
		fail(name, value);
	report(name, value);
}

/* Copies the command line, since the original may lie where the trampoline goes. */
void read_command_line(void)
{
	const volatile char *text = (const char *)start_info[START_INFO_WORDS];

	for (size_t i = 0; i < sizeof(command_line) - 1 && text[i]; i++)
		command_line[i] = text[i];
}

/* Finds the word "@name" or "@name=...", and returns what follows the name, or NULL. */
static const char *find_word(const char *name)
{
	for (const char *word = command_line; *word; word++) {
		size_t length = 0;

		if (word != command_line && word[-1] != ' ')
			continue;
		while (name[length] && word[length] == name[length])
			length++;
		if (!name[length] && (!word[length] || word[length] == ' ' || word[length] == '='))
			return word + length;
	}
	return NULL;
}

bool has_word(const char *word)
{
	return find_word(word);
}

uint64_t option(const char *name, uint64_t otherwise)
{
	const char *digit = find_word(name);
	uint64_t value = 0;

	if (!digit || *digit != '=')
		return otherwise;
	while (*++digit >= '0' && *digit <= '9')
		value = value * 10 + (uint64_t)(*digit - '0');
	return value;
}
