/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the members of a JSON object. One that is missing reads as "", 0 or false. */
#ifndef CLI_JSON_MEMBERS_H
#define CLI_JSON_MEMBERS_H

#include <jansson.h>
#include <string.h>

#define text_of(object, key)	    (json_string_value(json_object_get(object, key)) ?: "")
#define text_is(object, key, value) (!strcmp(text_of(object, key), value))
#define number_of(object, key)	    json_integer_value(json_object_get(object, key))
#define flag_of(object, key)	    json_is_true(json_object_get(object, key))

#endif
