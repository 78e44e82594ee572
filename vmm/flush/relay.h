/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread that runs one helper vCPU for all the callers that have none of their
 * own. Callers that arrive during a flush share the next one.
 * tests/flush/model/relay.pml models the protocol.
 */
#ifndef PVFLUSH_VMM_FLUSH_RELAY_H
#define PVFLUSH_VMM_FLUSH_RELAY_H

#include "vmm/flush/helper_vcpu.h"

struct relay;

/* NULL on failure. */
struct relay *relay_create(struct helper_vcpu *helper, struct error *error);

/* As helper_vcpu_flush(), from any thread. @shared tells whether another caller came first. */
int relay_flush(struct relay *relay, const struct vcpu_set *targets, bool *shared);

/* Once no caller is left. Accepts NULL. */
void relay_destroy(struct relay *relay);

#endif
