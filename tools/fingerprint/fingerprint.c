// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/fingerprint.h"

#include <ctype.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>

#include "tools/fingerprint/code.h"

/* Of SHA-256, in hexadecimal. They guard against accidents: whoever can forge a kernel is root. */
#define FUNCTION_DIGITS	   12
#define FINGERPRINT_DIGITS 16

#define BANNER_MAX 512

int fingerprint_parse_list(const char *text, struct strings *names, struct error *error)
{
	struct strings lines = { 0 };

	strings_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		*strchrnul(lines.items[i], '#') = '\0';
		strings_split(names, lines.items[i], " \t\r");
	}
	strings_free(&lines);

	for (size_t i = 0; i < names->count; i++)
		if (!text_matches(names->items[i], "?(\\!)+([a-z0-9_])?([*])"))
			return error_set(error, "'%s' is no function's name", names->items[i]);
	return names->count ? 0 : error_set(error, "it names no function");
}

/* The length of a symbol's name without a suffix such as ".cold". */
static size_t function_name_length(const struct symbol *symbol)
{
	return strcspn(symbol->name, ".");
}

static bool is_listed(const struct symbol *symbol, const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *listed = names->items[i], *name = symbol->name;

		while (*listed && *listed == *name)
			listed++, name++;
		if (*listed == '*' || (!*listed && (!*name || *name == '.')))
			return true;
	}
	return false;
}

static bool is_same_function(const struct symbol *a, const struct symbol *b)
{
	return function_name_length(a) == function_name_length(b) &&
	       !strncmp(a->name, b->name, function_name_length(a));
}

/* "." sorts before every character of a name, so a function's parts end up side by side. */
static int compare_symbols(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;

	return strcmp(a->name, b->name) ?: (a->address > b->address) - (a->address < b->address);
}

/* Returns the listed functions' symbols in order of name, ended by one without a name. */
static struct symbol *select_symbols(const struct code *code, const struct strings *names)
{
	struct symbol *selected = checked(calloc(code->kallsyms->count + 1, sizeof(*selected)));
	const struct section *text = code->image->text;
	size_t count = 0;

	for (size_t i = 0; i < code->kallsyms->count; i++) {
		const struct symbol *symbol = &code->kallsyms->symbols[i];

		if (symbol->address - text->address < text->size && is_listed(symbol, names))
			selected[count++] = *symbol;
	}
	qsort(selected, count, sizeof(*selected), compare_symbols);
	return selected;
}

static void print_digest(const char *text, int digits, FILE *out)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];

	fprintf(out, "%.*s\n", digits, SHA256Data((const uint8_t *)text, strlen(text), digest));
}

/* Prints the line of the function whose symbols begin at @first, and returns the next function's. */
static const struct symbol *print_function(const struct code *code, const struct symbol *first,
					   FILE *out)
{
	const struct symbol *part = first;
	struct text description;

	text_open(&description);
	for (; part->name && is_same_function(first, part); part++)
		code_describe(code, part, description.stream);
	fprintf(out, "function %.*s ", (int)function_name_length(first), first->name);
	print_digest(text_close(&description), FUNCTION_DIGITS, out);
	free(description.data);
	return part;
}

static void print_banner(const struct code *code, FILE *out)
{
	uint64_t address = kallsyms_address_of(code->kallsyms, "linux_banner");
	const uint8_t *banner = address ? image_bytes(code->image, address, BANNER_MAX) : NULL;

	if (!banner)
		return;
	fputs("banner ", out);
	for (size_t i = 0; i < BANNER_MAX && !iscntrl(banner[i]); i++)
		fputc(banner[i], out);
	fputc('\n', out);
}

static void print_digests(const struct code *code, const struct symbol *symbols, FILE *out)
{
	struct text functions;

	text_open(&functions);
	while (symbols->name)
		symbols = print_function(code, symbols, functions.stream);
	text_close(&functions);

	print_banner(code, out);
	fprintf(out, "build-id %s\nfingerprint ", code->image->build_id);
	print_digest(functions.data, FINGERPRINT_DIGITS, out);
	fputs(functions.data, out);
	free(functions.data);
}

static int print_listed(const struct code *code, const struct strings *names, FILE *out,
			struct error *error)
{
	struct symbol *symbols = select_symbols(code, names);
	int result = 0;

	if (!symbols->name)
		result = error_set(error, "it has none of the listed functions");
	else if (!code->as_assembly)
		print_digests(code, symbols, out);
	else
		for (const struct symbol *symbol = symbols; symbol->name; symbol++)
			code_describe(code, symbol, out);
	free(symbols);
	return result;
}

int fingerprint_print(void *file, size_t size, const struct strings *names, bool as_assembly,
		      FILE *out, struct error *error)
{
	struct kallsyms kallsyms = { 0 };
	struct code code = { .as_assembly = as_assembly };
	struct image image;
	int result = image_parse(&image, file, size, error);

	result = result ?: kallsyms_read(&kallsyms, &image, error);
	result = result ?: code_open(&code, &image, &kallsyms, error);
	result = result ?: print_listed(&code, names, out, error);
	code_close(&code);
	kallsyms_free(&kallsyms);
	image_free(&image);
	return result;
}
