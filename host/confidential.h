/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells which guests are confidential. The host would read such a guest's batch as ciphertext. */
#ifndef PVFLUSH_HOST_CONFIDENTIAL_H
#define PVFLUSH_HOST_CONFIDENTIAL_H

#include <linux/kvm_host.h>

#include "shared/kernel/reason.h"

/*
 * Call this again whenever a module of KVM comes or goes, before that module can run a guest. It
 * fails if the host can run confidential guests that is_confidential() would not recognise.
 */
int confidential_bind(struct reason *why);

bool is_confidential(const struct kvm_vcpu *vcpu);

#endif
