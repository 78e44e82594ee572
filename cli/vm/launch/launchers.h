/* SPDX-License-Identifier: GPL-2.0-only */
/* The launchers among which --vmm chooses, and the check of a machine against the chosen one. */
#ifndef CLI_VM_LAUNCH_LAUNCHERS_H
#define CLI_VM_LAUNCH_LAUNCHERS_H

#include "cli/vm/launch/builtin.h"
#include "cli/vm/launch/libvirt.h"
#include "cli/vm/launch/qemu.h"

/* launcher_names has the name of each of launchers, in the same order, and then NULL. */
extern const struct launcher *const launchers[];
extern const char *const launcher_names[];

/* For the row of an option that takes one of launcher_names. */
option_parser option_launcher;
#define OPTION_LAUNCHER(type, member) OPTION(option_launcher, const struct launcher *, type, member)

/* Refuses a machine that its launcher or its host cannot run. It fetches and starts nothing. */
int launcher_check(const struct machine *machine, struct error *error);

/* Refuses more devices than the launcher has slots for. The root must be among the shares by now. */
int launcher_check_slots(const struct machine *machine, bool has_channel, struct error *error);

#endif
