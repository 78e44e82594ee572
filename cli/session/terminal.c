// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session/terminal.h"

#include <stdbool.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved;
static bool changed;

void terminal_make_raw(void)
{
	struct termios mode;

	/* A background job must leave the terminal to the foreground one. */
	if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &saved))
		return;

	mode = saved;
	cfmakeraw(&mode);
	/* Our own messages end in a bare newline. */
	mode.c_oflag = saved.c_oflag;
	mode.c_lflag |= ISIG;
	mode.c_cc[VINTR] = ']' & 0x1f;
	mode.c_cc[VQUIT] = _POSIX_VDISABLE;
	mode.c_cc[VSUSP] = _POSIX_VDISABLE;
	changed = !tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

void terminal_restore(void)
{
	if (changed)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	changed = false;
}
