/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording by cause, as the JSON of docs/profile.md. The text comes from the JSON. */
#ifndef CLI_PROFILE_SUMMARY_H
#define CLI_PROFILE_SUMMARY_H

#include <jansson.h>

#include "cli/profile/recorder.h"

/* @kernel is from findings_of_kernel(). */
json_t *profile_summarise(const struct recording *recording, json_t *kernel, bool interrupted);
void profile_print(const json_t *profile, FILE *stream);

#endif
