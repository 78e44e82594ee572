/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sums a recording by cause, adds the advice and a verdict, and gives the JSON that pvflush(1)
 * describes. The text is printed from that JSON, so the two agree. Names of processes are made safe
 * for a terminal.
 */
#ifndef CLI_PROFILE_SUMMARY_H
#define CLI_PROFILE_SUMMARY_H

#include <jansson.h>

#include "cli/profile/recorder.h"

/* @kernel is from findings_of_kernel(). */
json_t *profile_summarise(const struct recording *recording, json_t *kernel, bool interrupted);
void profile_print(const json_t *profile, FILE *stream);

#endif
