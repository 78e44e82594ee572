// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/ending.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>

int ending_init(struct ending *ending, struct error *error)
{
	pthread_mutex_init(&ending->lock, NULL);
	ending->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return ending->event_fd < 0 ? error_errno(error, "cannot create an eventfd") : 0;
}

/*
 * A clean ending can still be replaced: the guest's last output may fail to be written, or may be
 * waiting for a reader when a signal or the time-out comes.
 */
static bool can_be_replaced(const struct ending *ending)
{
	return ending->kind == ENDING_NONE || ending->kind == ENDING_CLEAN;
}

void ending_set(struct ending *ending, enum ending_kind kind, const char *format, ...)
{
	struct error *reason = &ending->reason;
	va_list arguments;

	va_start(arguments, format);
	pthread_mutex_lock(&ending->lock);
	if (can_be_replaced(ending) && ending->panicked) {
		ending->kind = ENDING_FAILURE;
	} else if (can_be_replaced(ending) && kind != ending->kind) {
		vsnprintf(reason->message, sizeof(reason->message), format, arguments);
		ending->kind = kind;
	}
	pthread_mutex_unlock(&ending->lock);
	va_end(arguments);
	eventfd_write(ending->event_fd, 1);
}

void ending_set_signal(struct ending *ending, int signal)
{
	pthread_mutex_lock(&ending->lock);
	if (ending->kind != ENDING_SIGNAL) {
		ending->signal = signal;
		ending->kind = ENDING_SIGNAL;
	}
	pthread_mutex_unlock(&ending->lock);
	eventfd_write(ending->event_fd, 1);
}

void ending_note_panic(struct ending *ending, const char *message)
{
	pthread_mutex_lock(&ending->lock);
	if (ending->kind == ENDING_NONE && !ending->panicked) {
		ending->panicked = true;
		error_set(&ending->reason, "the guest crashed: %s", message);
	}
	pthread_mutex_unlock(&ending->lock);
}
