/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_SESSION_VERDICT_H
#define CLI_SESSION_VERDICT_H

#include "cli/launch/launcher.h"
#include "cli/session/session.h"

/* Turns how a VM ended into our exit status, and explains an end that was not the command's own. */
int verdict(const struct machine *machine, const struct boot *boot, const struct outcome *outcome);

#endif
