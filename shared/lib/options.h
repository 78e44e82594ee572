/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Command lines. An option is one row of a table, which gives its name, its help, and the typed
 * member that receives its value:
 *
 *	{ "repeat", "N", "Rounds (3)", OPTION_COUNT(struct plan, repeat, 1, 1000) },
 */
#ifndef SHARED_LIB_OPTIONS_H
#define SHARED_LIB_OPTIONS_H

#include <stdint.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* One use of an option, as its parser sees it. The parser stores the value in @field. */
struct option_value {
	const struct option_row *row;
	char *text; /* part of argv; NULL for a flag */
	void *field;
};

typedef int option_parser(const struct option_value *value, struct error *error);

struct option_row {
	const char *name;
	const char *placeholder; /* NULL for a flag */
	const char *help;
	option_parser *parse;
	size_t offset;
	uint32_t least, most;
	const char *const *choices; /* ended by NULL */
};

option_parser option_flag, option_text, option_texts, option_count, option_choice, option_size,
	option_seconds;

/* Does not compile unless @member has the type that @parser stores. */
#define OPTION(parser, stored, type, member) \
	.parse = (parser), .offset = _Generic(&((type *)0)->member, typeof(stored) *: offsetof(type, member))

#define OPTION_FLAG(type, member) OPTION(option_flag, bool, type, member)
#define OPTION_TEXT(type, member) OPTION(option_text, const char *, type, member)
/* The option can be repeated, and each use adds a string. */
#define OPTION_TEXTS(type, member) OPTION(option_texts, struct strings, type, member)
#define OPTION_COUNT(type, member, from, to) \
	OPTION(option_count, uint32_t, type, member), .least = (from), .most = (to)
/* An enum, which indexes @names. Case does not matter. */
#define OPTION_CHOICE(type, member, names) \
	OPTION(option_choice, unsigned int, type, member), .choices = (names)
/* Bytes, as for size_parse(). */
#define OPTION_SIZE(type, member) OPTION(option_size, uint64_t, type, member)
/* As timeout(1) and systemd write them: "90", "1.5m", "2min", "1h 30min". */
#define OPTION_SECONDS(type, member) OPTION(option_seconds, double, type, member)

/* For a parser: fails with "--NAME takes <format>, not 'VALUE'". */
PRINTF_LIKE(3)
int option_refuse(const struct option_value *value, struct error *error, const char *format, ...);
/* For a parser: makes the failure in @error a usage error, with "--NAME: " before it. */
int option_blame(const struct option_value *value, struct error *error);
/* For a parser: the index of the value among the NULL-ended @names, or -1. */
int option_choose(const struct option_value *value, const char *const *names, struct error *error);

struct option_group {
	const char *title; /* a heading in the help; NULL continues the previous group */
	const struct option_row *rows; /* ended by a zeroed row */
	void *base; /* the struct that the rows fill */
	const char *only; /* the names of the rows to use, separated by spaces; NULL for all */
};

struct syntax {
	const char *usage; /* what follows the options, or NULL */
	const char *help; /* what comes before the list of options, a \v, and what comes after */
	/* Ended by a zeroed group. Of two rows with one name, the first counts. */
	const struct option_group *groups;
	struct strings *words; /* receives the arguments that are no options; NULL refuses them */
	bool words_are_command; /* the first such argument ends the options */
};

#define OPTION_GROUPS(...) ((const struct option_group[]){ __VA_ARGS__, { 0 } })

/* After --help or --version, it returns -1 with STATUS_OK, so that the caller does nothing more. */
int options_parse(const struct syntax *syntax, int argc, char **argv, struct error *error);

#endif
