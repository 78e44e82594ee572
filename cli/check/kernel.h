/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel: its hypervisor, HVO, and the driver. Text and verdict come from the JSON. */
#ifndef CLI_CHECK_KERNEL_H
#define CLI_CHECK_KERNEL_H

#include <jansson.h>
#include <string.h>

#include "shared/lib/error.h"

#define LABEL "  %-22s"

/* A member that is missing reads as "", 0 or false. */
#define text_of(object, key)	    (json_string_value(json_object_get(object, key)) ?: "")
#define text_is(object, key, value) (!strcmp(text_of(object, key), value))
#define number_of(object, key)	    json_integer_value(json_object_get(object, key))
#define flag_of(object, key)	    json_is_true(json_object_get(object, key))

json_t *findings_of_kernel(void);
void findings_print_kernel(const json_t *kernel);
/* Fails unless the driver is at work. */
int findings_judge_driver(const json_t *kernel, struct error *error);

#endif
