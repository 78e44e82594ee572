/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The socket on which QEMU serves gdb. Only its owner can connect, and it appears at its path only
 * once QEMU can answer. If neither path is set, these functions do nothing.
 */
#ifndef TOOLS_QEMU_DEBUGGER_H
#define TOOLS_QEMU_DEBUGGER_H

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

struct debugger {
	const char *path;
	const char *path_of_guest; /* set in place of @path if this QEMU runs the lab */
	bool holds_guest; /* the guest does not start until gdb continues it */

	char *draft; /* the socket's name until it is announced */
	bool is_ours; /* this process made the socket, and removes it */
};

/*
 * Makes the socket, and adds its options to QEMU's @command, which must have its serial ports
 * already. Call debugger_close() even after a failure.
 */
int debugger_open(struct debugger *debugger, struct strings *command, struct error *error);
/* Puts the socket at its path, and tells the user. Call it once QEMU can answer. */
int debugger_announce(const struct debugger *debugger, struct error *error);
void debugger_close(struct debugger *debugger);

#endif
