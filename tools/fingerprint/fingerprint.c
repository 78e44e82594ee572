// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/fingerprint.h"

#include <ctype.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>

#include "tools/fingerprint/code.h"
#include "tools/fingerprint/module.h"

/* Of SHA-256, in hexadecimal. They guard against accidents: whoever can forge a kernel is root. */
#define FUNCTION_DIGITS	   12
#define FINGERPRINT_DIGITS 16

#define BANNER_MAX 512

/* What the files have yielded so far. */
struct findings {
	const struct strings *names;
	bool as_assembly;
	struct text build_ids; /* and the banner */
	/* For each function, its line of the output, or its assembly. */
	struct strings functions;
};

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

static const char *digest_of(const char *text, char digest[SHA256_DIGEST_STRING_LENGTH])
{
	return SHA256Data((const uint8_t *)text, strlen(text), digest);
}

/* Adds the function whose symbols begin at @first, and returns the next function's. */
static const struct symbol *add_function(struct findings *findings, const struct code *code,
					 const char *prefix, const struct symbol *first)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];
	const struct symbol *part = first;
	struct text description;

	text_open(&description);
	for (; part->name && is_same_function(first, part); part++)
		code_describe(code, part, description.stream);
	text_close(&description);

	if (findings->as_assembly)
		strings_addf(&findings->functions, "%s%s", prefix, description.data);
	else
		strings_addf(&findings->functions, "function %s%.*s %.*s\n", prefix,
			     (int)function_name_length(first), first->name, FUNCTION_DIGITS,
			     digest_of(description.data, digest));
	free(description.data);
	return part;
}

static void add_functions(struct findings *findings, const struct code *code, const char *module)
{
	struct symbol *symbols = select_symbols(code, findings->names);
	char *prefix = format_text("%s%s", module ?: "", module ? ":" : "");

	for (const struct symbol *next = symbols; next->name;)
		next = add_function(findings, code, prefix, next);
	free(prefix);
	free(symbols);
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

static void add_kernel(struct findings *findings, const struct code *code)
{
	print_banner(code, findings->build_ids.stream);
	fprintf(findings->build_ids.stream, "build-id %s\n", code->image->build_id);
	add_functions(findings, code, NULL);
}

static int add_module(struct findings *findings, const struct code *code, struct error *error)
{
	const char *name = module_name(code->image);

	if (!name)
		return error_set(error, "it is no kernel module: it has no name");
	fprintf(findings->build_ids.stream, "module %s %s\n", name, code->image->build_id);
	add_functions(findings, code, name);
	return 0;
}

static int add_file(struct findings *findings, const struct kernel_file *file, bool is_module,
		    struct error *error)
{
	struct code code = { .as_assembly = findings->as_assembly };
	struct kallsyms kallsyms = { 0 };
	struct image image;
	int result;

	if (is_module)
		result = image_parse_module(&image, file->bytes, file->size, error) ?:
				 module_link(&image, &kallsyms, error);
	else
		result = image_parse(&image, file->bytes, file->size, error) ?:
				 kallsyms_read(&kallsyms, &image, error);
	result = result ?: code_open(&code, &image, &kallsyms, error);
	if (!result && is_module)
		result = add_module(findings, &code, error);
	else if (!result)
		add_kernel(findings, &code);
	code_close(&code);
	kallsyms_free(&kallsyms);
	image_free(&image);
	return result && file->path ? error_prefix(error, "%s", file->path) : result;
}

static int compare_texts(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

static void print_findings(struct findings *findings, FILE *out)
{
	struct strings *functions = &findings->functions;
	char digest[SHA256_DIGEST_STRING_LENGTH];
	struct text all;

	qsort(functions->items, functions->count, sizeof(*functions->items), compare_texts);
	text_open(&all);
	for (size_t i = 0; i < functions->count; i++)
		fputs(functions->items[i], all.stream);
	text_close(&all);

	if (!findings->as_assembly)
		fprintf(out, "%sfingerprint %.*s\n", findings->build_ids.data, FINGERPRINT_DIGITS,
			digest_of(all.data, digest));
	fputs(all.data, out);
	free(all.data);
}

int fingerprint_print(const struct kernel_file *files, size_t count, const struct strings *names,
		      bool as_assembly, FILE *out, struct error *error)
{
	struct findings findings = { .names = names, .as_assembly = as_assembly };
	int result = 0;

	text_open(&findings.build_ids);
	for (size_t i = 0; i < count && !result; i++)
		result = add_file(&findings, &files[i], i > 0, error);
	text_close(&findings.build_ids);

	if (!result && !findings.functions.count)
		result = error_set(error, "it has none of the listed functions");
	if (!result)
		print_findings(&findings, out);
	strings_free(&findings.functions);
	free(findings.build_ids.data);
	return result;
}
