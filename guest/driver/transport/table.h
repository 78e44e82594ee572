/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table of transports, and the choice of the one that carries flushes: the first in the table
 * that can serve them.
 *
 * transport_in_use() may be called anywhere. The other functions sleep. Apart from
 * transports_init() and transports_exit(), they are for the operations of features, which run one
 * at a time. Those that take @why return 0, or an error with the reason.
 */
#ifndef PVFLUSH_TRANSPORT_TABLE_H
#define PVFLUSH_TRANSPORT_TABLE_H

#include <linux/sysfs.h>

#include "transport/transport.h"

void transports_init(void);
void transports_exit(void);

/* Checks that @transport can serve @feature, a PVFLUSH_FEATURE_* that the reason calls @name. */
int transport_check(const struct transport *transport, u32 feature, const char *name,
		    struct reason *why);

/* The transport that would be best for flushes now. If there is none, NULL, and fills in @why. */
const struct transport *transport_choose(struct reason *why);

int transport_start(const struct transport *transport, struct reason *why);

/* Waits for the calls in progress. */
void transport_stop(void);

/* NULL if none is started. With preemption off, the transport stays usable until it is on again. */
const struct transport *transport_in_use(void);

int transport_require_in_use(const struct transport *transport, struct reason *why);

/* The files transport and transport_reason. */
extern const struct attribute_group transport_files;

#endif
