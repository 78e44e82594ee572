// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/strings.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/error.h"

void *checked(void *allocation)
{
	if (!allocation) {
		notice("out of memory");
		abort();
	}
	return allocation;
}

static __attribute__((format(printf, 1, 0))) char *format_list(const char *format,
							       va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = format_list(format, arguments);
	va_end(arguments);
	return text;
}

const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

bool text_matches(const char *text, const char *pattern)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD);
}

FILE *text_open(struct text *text)
{
	return text->stream = checked(open_memstream(&text->data, &text->size));
}

char *text_close(struct text *text)
{
	return checked(fclose(text->stream) ? NULL : text->data);
}

void strings_addf(struct strings *list, const char *format, ...)
{
	va_list arguments;

	list->items = checked(reallocarray(list->items, list->count + 2, sizeof(*list->items)));
	va_start(arguments, format);
	list->items[list->count++] = format_list(format, arguments);
	va_end(arguments);
	list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
	strings_addf(list, "%s", text);
}

void strings_add_once(struct strings *list, const char *text)
{
	if (!strings_contain(list, text))
		strings_add(list, text);
}

void strings_add_all(struct strings *list, const char *const *texts)
{
	for (; texts && *texts; texts++)
		strings_add(list, *texts);
}

void strings_extend(struct strings *list, const struct strings *more)
{
	strings_add_all(list, (const char *const *)more->items);
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		strings_addf(list, "%.*s", (int)length, text);
		text += length;
	}
}

bool strings_contain(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], text))
			return true;
	return false;
}

static void print_word(const char *word, FILE *stream)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789+,-./:=@_";

	if (*word && !word[strspn(word, plain)]) {
		fputs(word, stream);
		return;
	}

	fputc('\'', stream);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", stream);
		else
			fputc(*word, stream);
	}
	fputc('\'', stream);
}

void strings_print_quoted(const struct strings *list, FILE *stream)
{
	for (size_t i = 0; i < list->count; i++) {
		print_word(list->items[i], stream);
		fputc(i + 1 < list->count ? ' ' : '\n', stream);
	}
}

void strings_free(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){ 0 };
}
