/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Up to Linux 7.0, the tails of an optimised page are aliases of its head. A static key tells
 * compound_head() to look out for them, and the kernel keeps the key on while any page is
 * optimised. Each time the key changes, the kernel patches its own text with 9 to 15 broadcasts. So
 * the driver holds a reference of its own, from its first batch until batching stops.
 *
 * On a kernel without the key, holding and dropping it do nothing.
 */
#ifndef PVFLUSH_STATIC_KEY_H
#define PVFLUSH_STATIC_KEY_H

#include <linux/types.h>

/* Looks for the key. Call it after batching_bind() has shown that symbols can be found. */
void hvo_key_bind(void);
bool hvo_key_exists(void);

/* Sleeps, and may wait for CPU hot-plug, so call it before any page is held back. */
void hvo_key_hold(void);

/* Only once no wrapper can call hvo_key_hold() any more. */
void hvo_key_drop(void);

#endif
