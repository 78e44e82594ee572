/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What pvflush-workload prints: a JSON object a line. Its "event" is "machine", "sample" or
 * "failure".
 */
#ifndef GUEST_BENCH_REPORT_H
#define GUEST_BENCH_REPORT_H

#include <stdint.h>

void event_begin(const char *event);
/* A NULL @text is left out. */
void event_text(const char *key, const char *text);
void event_integer(const char *key, int64_t value);
void event_real(const char *key, double value);
void event_end(void);

/* Each records why the work in hand failed, and returns -1. failure_errno() adds errno's text. */
__attribute__((format(printf, 1, 2))) int failure(const char *format, ...);
__attribute__((format(printf, 1, 2))) int failure_errno(const char *format, ...);
const char *failure_text(void);

#endif
