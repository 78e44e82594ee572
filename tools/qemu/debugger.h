/* SPDX-License-Identifier: GPL-2.0-only */
/* The socket on which QEMU serves gdb. Without a path, none of this does anything. */
#ifndef TOOLS_QEMU_DEBUGGER_H
#define TOOLS_QEMU_DEBUGGER_H

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

struct debugger {
	const char *path;
	const char *path_of_guest; /* in its place, if this QEMU is the lab */
	bool holds_guest;

	char *draft; /* the socket's name until it is announced */
	bool is_ours;
};

/* Adds to QEMU's @command, after its serial ports. Close it in either case. */
int debugger_open(struct debugger *debugger, struct strings *command, struct error *error);
/* Once QEMU can answer: puts the socket at its path, and says so. */
int debugger_announce(const struct debugger *debugger, struct error *error);
void debugger_close(struct debugger *debugger);

#endif
