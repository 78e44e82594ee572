// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli/report/formats.h"
#include "shared/lib/error.h"
#include "shared/lib/strings.h"

static void write_text(const char *text, FILE *stream)
{
	bool quoted = strpbrk(text, ",;\"\r\n");

	if (quoted)
		fputc('"', stream);
	/* A spreadsheet would run it as a formula. */
	if (*text && strchr("=+-@\t\r", *text))
		fputc('\'', stream);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', stream);
		fputc(*text, stream);
	}
	if (quoted)
		fputc('"', stream);
}

static void write_value(const json_t *value, FILE *stream)
{
	const json_t *item;
	size_t i;

	if (json_is_string(value))
		write_text(json_string_value(value), stream);
	else if (json_is_number(value))
		fprintf(stream, "%.15g", json_number_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "true" : "false", stream);

	json_array_foreach(value, i, item)
		fprintf(stream, "%s%.15g", i ? " " : "", json_number_value(item));
}

/* The columns that every file has, then any others that the results have. */
static void collect_keys(const struct report *report, struct strings *keys)
{
	strings_append(keys, "kernel", "vmm", "vcpus", "workload", "phase", "mode", "pages",
		       "seconds", "samples", "ipis", "hypercalls");
	for (size_t i = 0; i < report->count; i++) {
		const json_t *value;
		const char *key;

		json_object_foreach(report->results[i].json, key, value)
			if (!strings_contain(keys, key))
				strings_add(keys, key);
	}
}

int report_write_csv(const struct report *report, FILE *stream, struct error *error)
{
	struct strings keys = { 0 };

	(void)error;

	collect_keys(report, &keys);
	for (size_t key = 0; key < keys.count; key++) {
		write_text(keys.items[key], stream);
		fputc(',', stream);
	}
	fputs("host,times\r\n", stream);

	for (size_t i = 0; i < report->count; i++) {
		const struct result *result = &report->results[i];

		for (size_t key = 0; key < keys.count; key++) {
			write_value(json_object_get(result->json, keys.items[key]), stream);
			fputc(',', stream);
		}
		write_value(json_object_get(result->host, "name"), stream);
		fprintf(stream, ",%s\r\n", result->settings[SETTING_TIMES]);
	}
	strings_free(&keys);
	return 0;
}
