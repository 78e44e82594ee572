// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/options.h"

#include <argp.h>
#include <ctype.h>
#include <getopt.h>
#include <libgen.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/size.h"

#define MAX_OPTIONS 96
/* getopt's key for the first row, clear of all short options. */
#define FIRST_KEY   0x100
#define MAX_SECONDS (366.0 * 24 * 60 * 60)

int option_refuse(const struct option_value *value, struct error *error, const char *format, ...)
{
	const char *name = value->row->name;
	va_list arguments;
	char taken[512];

	va_start(arguments, format);
	vsnprintf(taken, sizeof(taken), format, arguments);
	va_end(arguments);
	return error_usage(error, "--%s takes %s%c not '%s'", name, taken,
			   strchr(taken, ',') ? ';' : ',', value->text);
}

int option_blame(const struct option_value *value, struct error *error)
{
	error->status = STATUS_USAGE;
	return error_prefix(error, "--%s", value->row->name);
}

int option_choose(const struct option_value *value, const char *const *names, struct error *error)
{
	const char *word = skip_spaces(value->text);
	char known[256] = "";

	for (int i = 0; names[i]; i++) {
		size_t used = strlen(known), length = strlen(names[i]);

		if (!strncasecmp(word, names[i], length) && !*skip_spaces(word + length))
			return i;
		snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "", names[i]);
	}
	return option_refuse(value, error, "one of %s", known);
}

int option_flag(const struct option_value *value, struct error *error)
{
	(void)error;
	*(bool *)value->field = true;
	return 0;
}

int option_text(const struct option_value *value, struct error *error)
{
	(void)error;
	*(const char **)value->field = value->text;
	return 0;
}

int option_texts(const struct option_value *value, struct error *error)
{
	(void)error;
	strings_add(value->field, value->text);
	return 0;
}

int option_count(const struct option_value *value, struct error *error)
{
	const struct option_row *row = value->row;
	char *end;
	long long count = strtoll(value->text, &end, 10);

	if (end == value->text || *skip_spaces(end) || count < row->least || count > row->most)
		return option_refuse(value, error, "a whole number from %u to %u", row->least,
				     row->most);
	*(uint32_t *)value->field = (uint32_t)count;
	return 0;
}

int option_choice(const struct option_value *value, struct error *error)
{
	int index = option_choose(value, value->row->choices, error);

	if (index < 0)
		return -1;
	*(unsigned int *)value->field = (unsigned int)index;
	return 0;
}

int option_size(const struct option_value *value, struct error *error)
{
	return size_parse(value->text, value->field, error) ? option_blame(value, error) : 0;
}

/* Takes the unit at *@cursor, and returns its length in seconds, or NAN if it is unknown. */
static double take_time_unit(const char **cursor)
{
	static const struct {
		const char *pattern;
		double seconds;
	} units[] = {
		{ "s?(ec?(ond)?(s))", 1 },
		{ "m?(in?(ute)?(s))", 60 },
		{ "h?(?(ou)r?(s))", 60 * 60 },
		{ "d?(ay?(s))", 24 * 60 * 60 },
	};
	char word[16] = "";

	for (size_t i = 0; i + 1 < sizeof(word) && isalpha((unsigned char)**cursor); i++)
		word[i] = *(*cursor)++;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_matches(word, units[i].pattern))
			return units[i].seconds;
	return NAN;
}

/* Returns NAN if @text is no time. Only a lone number may lack a unit, since "1h30" is ambiguous. */
static double read_seconds(const char *text)
{
	const char *cursor = text;
	double total = 0;

	do {
		char *end;
		double number = strtod(cursor, &end);

		if (end == cursor || number < 0)
			return NAN;
		if (cursor == text && !*skip_spaces(end))
			return number;
		cursor = skip_spaces(end);
		total += number * take_time_unit(&cursor);
	} while (*skip_spaces(cursor));
	return total;
}

int option_seconds(const struct option_value *value, struct error *error)
{
	double seconds = read_seconds(value->text);

	if (isnan(seconds) || seconds > MAX_SECONDS)
		return option_refuse(value, error, "a time of up to a year (90, 1.5m, 2h)");
	*(double *)value->field = seconds;
	return 0;
}

/* The rows of all groups in three forms: for getopt, for argp's help, and with their fields. */
struct option_index {
	struct option longs[MAX_OPTIONS + 3];
	struct argp_option help[2 * MAX_OPTIONS + 1];
	struct option_value values[MAX_OPTIONS];
	int count, help_count;
};

static void add_row(struct option_index *index, const struct option_row *row, void *base)
{
	int key = FIRST_KEY + index->count;

	if (index->count == MAX_OPTIONS)
		abort();
	index->help[index->help_count++] =
		(struct argp_option){ row->name, key, row->placeholder, 0, row->help, 0 };
	index->longs[index->count] =
		(struct option){ row->name, row->placeholder ? required_argument : no_argument,
				 NULL, key };
	index->values[index->count++] =
		(struct option_value){ .row = row, .field = (char *)base + row->offset };
}

static void collect(struct option_index *index, const struct option_group *group)
{
	struct strings taken = { 0 };

	for (; group->rows; group++) {
		struct strings only = { 0 };

		if (group->title)
			index->help[index->help_count++].doc = group->title;
		strings_split(&only, group->only ?: "", " ");
		for (const struct option_row *row = group->rows; row->name; row++) {
			if (strings_contain(&taken, row->name) ||
			    (group->only && !strings_contain(&only, row->name)))
				continue;
			strings_add(&taken, row->name);
			add_row(index, row, group->base);
		}
		strings_free(&only);
	}
	strings_free(&taken);
	index->longs[index->count] = (struct option){ "help", no_argument, NULL, 'h' };
	index->longs[index->count + 1] = (struct option){ "version", no_argument, NULL, 'V' };
}

static int print_help(const struct syntax *syntax, const struct option_index *index, char *program,
		      struct error *error)
{
	struct argp page = { .options = index->help,
			     .args_doc = syntax->usage,
			     .doc = syntax->help };

	argp_help(&page, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, program);
	return error_silent(error, STATUS_OK);
}

static int refuse_unknown(const char *word, const char *program, struct error *error)
{
	const char letter[] = { '-', (char)optopt, '\0' };

	if (optopt >= FIRST_KEY)
		return error_usage(error, "%.*s takes no value", (int)strcspn(word, "="), word);
	return error_usage(error, "unrecognized option '%s'; see %s --help", optopt ? letter : word,
			   program);
}

static int add_word(const struct syntax *syntax, const char *word, const char *program,
		    struct error *error)
{
	if (!syntax->words)
		return error_usage(error, "unexpected argument '%s'; see %s --help", word, program);
	strings_add(syntax->words, word);
	return 0;
}

int options_parse(const struct syntax *syntax, int argc, char **argv, struct error *error)
{
	/* "+" stops at the first word, and "-" hands each one over with the key 1. */
	const char *letters = syntax->words_are_command ? "+:hV" : "-:hV";
	char *program = basename(argv[0]);
	struct option_index index = { 0 };
	int key;

	collect(&index, syntax->groups);
	optind = 0;
	while ((key = getopt_long(argc, argv, letters, index.longs, NULL)) != -1) {
		if (key >= FIRST_KEY && index.values[key - FIRST_KEY].row) {
			struct option_value value = index.values[key - FIRST_KEY];

			value.text = optarg;
			if (value.row->parse(&value, error))
				return -1;
		} else if (key == 'h') {
			return print_help(syntax, &index, program, error);
		} else if (key == 'V') {
			printf("%.*s " PACKAGE_VERSION "\n", (int)strcspn(program, " "), program);
			return error_silent(error, STATUS_OK);
		} else if (key == ':') {
			return error_usage(error, "%s needs a value", argv[optind - 1]);
		} else if (key == '?') {
			return refuse_unknown(argv[optind - 1], program, error);
		} else if (add_word(syntax, optarg, program, error)) {
			return -1;
		}
	}
	for (; optind < argc; optind++)
		if (add_word(syntax, argv[optind], program, error))
			return -1;
	return 0;
}
