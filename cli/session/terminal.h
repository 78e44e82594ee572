/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_SESSION_TERMINAL_H
#define CLI_SESSION_TERMINAL_H

/* Passes every key on stdin to the guest, but for Ctrl-], which raises SIGINT. */
void terminal_make_raw(void);
/* Does nothing unless the terminal was changed. */
void terminal_restore(void);

#endif
