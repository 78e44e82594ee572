/* SPDX-License-Identifier: GPL-2.0-only */
/* For code that still prints its errors where they arise. New code uses error.h. */
#ifndef SHARED_LIB_MESSAGE_H
#define SHARED_LIB_MESSAGE_H

#include <err.h>

#include "shared/lib/error.h"

#define fail(...)	(notice(__VA_ARGS__), STATUS_FAILED)
#define fail_usage(...) (notice(__VA_ARGS__), STATUS_USAGE)
#define fail_errno(...) (warn(__VA_ARGS__), STATUS_FAILED)
#define notice_errno	warn

/* Turns a call that fills &cause into an exit status. */
#define reported(call)                             \
	({                                         \
		struct error cause;                \
		(call) ? error_report(&cause) : 0; \
	})

#endif
