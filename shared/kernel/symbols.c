// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>
#include <linux/mutex.h>

#include "shared/kernel/kernel_types.h"
#include "shared/kernel/symbols.h"

DEFINE_KERNEL_CALL(unsigned long, kallsyms_lookup_name, (const char *name));
DEFINE_KERNEL_CALL(int, kallsyms_lookup_size_offset,
		   (unsigned long address, unsigned long *size, unsigned long *offset));

void symbol_set_target(const struct symbol *function, unsigned long address)
{
	__static_call_update(function->key, function->trampoline, (void *)address);
}

static unsigned long address_of(const char *name)
{
	return kernel_call(kallsyms_lookup_name)(name);
}

/* kallsyms_lookup_name() is not exported either, but registering a kprobe resolves a name. */
static int symbols_init(struct reason *why)
{
	static const struct symbol lookup = KERNEL_FUNCTION(kallsyms_lookup_name);
	struct kprobe probe = { .symbol_name = lookup.name, .flags = KPROBE_FLAG_DISABLED };

	if (!lookup.key->func) {
		int error = register_kprobe(&probe);

		if (error)
			return refuse(why, error, "a kprobe cannot find %s (error %d)", lookup.name,
				      error);
		symbol_set_target(&lookup, (unsigned long)probe.addr);
		unregister_kprobe(&probe);
	}
	return kernel_types_open(address_of, why);
}

/* A module's notifiers can look up a symbol while its init function is doing so. */
int symbols_open(struct reason *why)
{
	static DEFINE_MUTEX(lock);
	static bool ready;
	int error;

	mutex_lock(&lock);
	error = ready ? 0 : symbols_init(why);
	ready = !error;
	mutex_unlock(&lock);
	return error;
}

int symbol_find(const char *name, unsigned long *address, struct reason *why)
{
	int error = symbols_open(why);

	if (error)
		return error;

	*address = address_of(name);
	if (!*address)
		return refuse(why, -ENOENT, "the kernel has no symbol %s", name);
	return 0;
}

bool symbol_exists(const char *name)
{
	struct reason ignored;

	return !symbols_open(&ignored) && address_of(name);
}

int symbols_bind(const struct symbol *symbols, size_t count, struct reason *why)
{
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		unsigned long address;
		int error = symbol_find(symbol->name, &address, why);

		if (!error && symbol->key)
			error = kernel_types_check_function(symbol->name, symbol->prototype, why);
		if (error)
			return error;

		if (symbol->key)
			symbol_set_target(symbol, address);
		else
			WRITE_ONCE(*symbol->pointer, (void *)address);
	}
	return 0;
}

int symbol_find_code(const char *name, struct code_range *range, struct reason *why)
{
	static const struct symbol measure = KERNEL_FUNCTION(kallsyms_lookup_size_offset);
	unsigned long start, size, offset;
	int error = symbols_bind(&measure, 1, why) ?: symbol_find(name, &start, why);

	if (error)
		return error;

	if (!kernel_call(kallsyms_lookup_size_offset)(start, &size, &offset))
		return refuse(why, -ENOENT, "the kernel does not know the size of %s", name);

	*range = (struct code_range){ start, start + size };
	return 0;
}
