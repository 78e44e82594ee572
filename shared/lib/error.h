/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A function that can fail takes a struct error, fills it with a sentence that
 * names the cause, and returns -1 or NULL. Only main() prints it and exits.
 */
#ifndef SHARED_LIB_ERROR_H
#define SHARED_LIB_ERROR_H

struct error {
	char message[1024];
};

/* All three return -1, so that "return error_set(...)" reports and fails. */
int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends ": " and the text of errno, which it preserves. */
int error_errno(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "CONTEXT: " before the message that @error already holds. */
int error_prefix(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
