/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pvflush hypercall as pvflush_host.ko serves it inside KVM, under any VMM. docs/hypercall.md
 * has the semantics.
 *
 * Nothing announces the module, and it can come or go between any two calls: the host may load or
 * unload it, and the guest may migrate. So each answer is judged by itself. A flush that was not
 * served as promised fails, and its caller sends IPIs. Any change in the host's offer leads to an
 * update of the features, which moves the flushes to the best transport that there is.
 */
#ifndef PVFLUSH_KVM_H
#define PVFLUSH_KVM_H

#include "transport/transport.h"

extern const struct transport kvm_transport;

#endif
