/* SPDX-License-Identifier: GPL-2.0-only */
/* Strings and lists of strings. Running out of memory aborts, so nothing here fails. */
#ifndef SHARED_LIB_STRINGS_H
#define SHARED_LIB_STRINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* A list that owns its strings. A zeroed list is empty; otherwise @items ends with NULL, as argv does. */
struct strings {
	char **items;
	size_t count;
};

/* Returns @allocation, or aborts if it is NULL. */
__attribute__((returns_nonnull)) void *checked(void *allocation);
/* As sprintf(), into a new string that the caller frees. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);

const char *skip_spaces(const char *text);
/* @pattern is as for bash with extglob. Case does not matter. */
bool text_matches(const char *text, const char *pattern);

/* A string that is printed piece by piece to @stream. text_close() returns it, for the caller to free. */
struct text {
	FILE *stream;
	char *data;
	size_t size;
};

FILE *text_open(struct text *text);
char *text_close(struct text *text);

void strings_add(struct strings *list, const char *text);
/* Adds @text unless @list has it already. */
void strings_add_once(struct strings *list, const char *text);
__attribute__((format(printf, 2, 3))) void strings_addf(struct strings *list, const char *format,
							...);
/* @texts ends with NULL, or is NULL. */
void strings_add_all(struct strings *list, const char *const *texts);
#define strings_append(list, ...) strings_add_all(list, (const char *[]){ __VA_ARGS__, NULL })
void strings_extend(struct strings *list, const struct strings *more);
/* Adds the parts of @text between any of @separators, and skips empty ones. */
void strings_split(struct strings *list, const char *text, const char *separators);

bool strings_contain(const struct strings *list, const char *text);
/* Prints @list as one line that a shell reads back as the same words. */
void strings_print_quoted(const struct strings *list, FILE *stream);
void strings_free(struct strings *list);

#endif
