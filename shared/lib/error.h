/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A function that can fail takes a struct error, fills it with a sentence that
 * names the cause, and returns -1 or NULL. Only main() prints it and exits.
 */
#ifndef SHARED_LIB_ERROR_H
#define SHARED_LIB_ERROR_H

#include <stdbool.h>

/* The statuses are those of timeout(1) and "docker run", which commands seldom use themselves. */
enum exit_status {
	STATUS_OK = 0,
	STATUS_FOUND_FAULT = 1,
	STATUS_USAGE = 2,
	STATUS_TIMEOUT = 124,
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct error {
	int status; /* for the program to exit with */
	char message[1024]; /* empty if the user has been told already */
};

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* All of these return -1, so that "return error_set(...)" reports and fails. */
PRINTF_LIKE(3) int error_status(struct error *error, int status, const char *format, ...);
#define error_set(error, ...)	error_status(error, STATUS_FAILED, __VA_ARGS__)
#define error_usage(error, ...) error_status(error, STATUS_USAGE, __VA_ARGS__)
#define error_fault(error, ...) error_status(error, STATUS_FOUND_FAULT, __VA_ARGS__)
/* Sets a status without a message, as when a program that we ran has printed its own. */
#define error_silent(error, status) error_status(error, status, "%s", "")

/* As error_set(), and appends ": " and the text of errno, which it preserves. */
PRINTF_LIKE(2) int error_errno(struct error *error, const char *format, ...);

/* Puts "CONTEXT: " before the message that @error already holds, and keeps its status. */
PRINTF_LIKE(2) int error_prefix(struct error *error, const char *format, ...);

/*
 * For work that goes on after a failure. If @failed, @error holds an earlier failure: it keeps its
 * status, and gains the message of @next. Otherwise @error becomes @next.
 */
int error_join(struct error *error, bool failed, const struct error *next);

/* For main(): prints the message after the program's name, and returns the exit status. */
int error_report(const struct error *error);

/* Prints a line on stderr about something that does not stop the work. */
PRINTF_LIKE(1) void notice(const char *format, ...);

/*
 * Whether stderr is still full after @milliseconds. A guest's output can fill a pipe that nobody
 * reads, and a message must not then hold up a time limit or a signal.
 */
bool notice_would_block(int milliseconds);

#endif
