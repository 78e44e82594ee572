/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Explains why a user namespace cannot be used. errno alone misleads: under AppArmor's restriction
 * the namespace is made, and a later step in it fails with "Permission denied".
 */
#ifndef SHARED_LIB_USERNS_H
#define SHARED_LIB_USERNS_H

#include "shared/lib/error.h"

/*
 * As error_errno(), for a @failure to make a user namespace or to use its capabilities. If a sysctl
 * of this machine forbids that, the message names the sysctl and the way to lift the ban.
 */
int userns_error(struct error *error, const char *failure);

#endif
