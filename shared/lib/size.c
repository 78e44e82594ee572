// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/size.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

#define DIGITS "0123456789"

static const char *const unit_names[] = { "B", "KiB", "MiB", "GiB", "TiB" };

/* The bytes in the unit @suffix, or 0 if there is no such unit. */
static uint64_t parse_unit(const char *suffix)
{
	static const char letters[] = "BKMGT";

	if (!*suffix)
		return MIB;
	if (!text_matches(suffix, "@(B|[KMGT]?(i)?(B))*([[:space:]])"))
		return 0;
	return UINT64_C(1) << (10 * (strchr(letters, toupper((unsigned char)*suffix)) - letters));
}

/* @unit times the fraction 0.DIGITS, rounded down. Starting at the last digit avoids overflow. */
static uint64_t fraction_of(uint64_t unit, const char *digits, size_t count)
{
	uint64_t bytes = 0;

	while (count--)
		bytes = (bytes + (uint64_t)(digits[count] - '0') * unit) / 10;
	return bytes;
}

int size_parse(const char *text, uint64_t *bytes, struct error *error)
{
	const char *whole = skip_spaces(text);
	size_t whole_digits = strspn(whole, DIGITS);
	const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, DIGITS);
	const char *suffix = fraction + fraction_digits;
	uint64_t unit = parse_unit(skip_spaces(suffix));
	uint64_t size = 0;

	if (!unit || whole_digits + fraction_digits == 0)
		return error_set(error, "'%s' is not a size; write it like 512M, 4G or 1.5GiB",
				 text);
	for (size_t i = 0; i < whole_digits; i++) {
		if (__builtin_mul_overflow(size, 10, &size) ||
		    __builtin_add_overflow(size, (uint64_t)(whole[i] - '0') * unit, &size) ||
		    size > INT64_MAX)
			return error_set(error, "the size '%s' is too large", text);
	}
	size += fraction_of(unit, fraction, fraction_digits);
	if (!size)
		return error_set(error, "the size '%s' is zero", text);
	*bytes = size;
	return 0;
}

struct size_text size_format(uint64_t bytes)
{
	struct size_text result;
	unsigned int unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit + 1 < ARRAY_SIZE(unit_names); unit++)
		bytes /= 1024;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 " %s", bytes, unit_names[unit]);
	return result;
}
