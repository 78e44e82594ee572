/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides whether the module knows the KVM that is running. That takes the kernel's standing, and
 * that every loaded module of KVM is one whose file went into the fingerprint. force=1 waives both.
 */
#ifndef PVFLUSH_KNOWN_KVM_H
#define PVFLUSH_KNOWN_KVM_H

#include "shared/kernel/standing.h"

/*
 * Call this before the other functions. @changed is called when their answers may have changed: when
 * a pass arrives, when a module of KVM arrives (before its init function runs), and when one leaves.
 *
 * Calls of @changed may overlap, and may sleep. They may run inside the module notifier, so @changed
 * must not wait for anything that loads a module, or for known_kvm_unwatch().
 */
void known_kvm_watch(void (*changed)(void));
void known_kvm_unwatch(void);

/* Returns 0, or an error with the reason. */
int known_kvm_check(enum standing_need need, struct reason *why);

/* As standing_name(), but "unidentified" while an unknown module of KVM is loaded. */
const char *known_kvm_standing(void);

#endif
