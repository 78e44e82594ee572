/* SPDX-License-Identifier: GPL-2.0-only */
/* What programs take for granted on any Linux system. */
#ifndef GUEST_INIT_FURNISH_H
#define GUEST_INIT_FURNISH_H

#include "guest/init/plan.h"
#include "shared/lib/error.h"

/* Adds only what the root lacks. No share may be mounted yet. */
int furnish(const struct plan *plan, struct error *error);

#endif
