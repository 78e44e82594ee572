/* SPDX-License-Identifier: GPL-2.0-only */
/* What pvflush tells the user, on stderr and in its exit status. */
#ifndef SHARED_LIB_MESSAGE_H
#define SHARED_LIB_MESSAGE_H

/* These follow timeout(1) and "docker run", to stay clear of a command's own statuses. */
enum exit_status {
	STATUS_OK = 0,
	STATUS_FOUND_FAULT = 1,
	STATUS_USAGE = 2,
	STATUS_TIMEOUT = 124,
	STATUS_FAILED = 125,
};

__attribute__((format(printf, 1, 2))) void notice(const char *format, ...);

/* Each prints the cause and yields an exit status. fail_errno() adds the text of errno. */
#define fail(...)	(notice(__VA_ARGS__), STATUS_FAILED)
#define fail_usage(...) (notice(__VA_ARGS__), STATUS_USAGE)
#define fail_errno(...) (notice_errno(__VA_ARGS__), STATUS_FAILED)

__attribute__((format(printf, 1, 2))) void notice_errno(const char *format, ...);

#endif
