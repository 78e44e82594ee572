/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the emulators that the lab needs in a newer version than Debian 12 has. */
#ifndef CLI_LAB_EMULATOR_H
#define CLI_LAB_EMULATOR_H

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* @name is "qemu" or "bochs". Both functions fetch that emulator into the cache on first use. */
int emulator_add_command(const char *name, struct strings *argv, struct error *error);
int emulator_fetch(const char *name, struct error *error);

#endif
