/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A user is given as NAME or UID, and then perhaps ":GROUP" or ":GID". Names come from /etc/passwd
 * and /etc/group alone, since a static program cannot load other name services.
 */
#ifndef SHARED_LIB_USER_H
#define SHARED_LIB_USER_H

#include <stdbool.h>

#include "shared/lib/error.h"

/* Whether all of @text is a number that a user or a group can have. */
bool user_parse_id(const char *text, unsigned int *id);

/*
 * Takes on the user's ids and groups for good, and sets HOME, USER and LOGNAME where they are
 * unset. For a child that is about to execute a command.
 */
int user_become(const char *user, struct error *error);

#endif
