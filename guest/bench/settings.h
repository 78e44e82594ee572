/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's pools and switches: changed for a workload, and put back afterwards. */
#ifndef GUEST_BENCH_SETTINGS_H
#define GUEST_BENCH_SETTINGS_H

#include "shared/abi/catalogue.h"

/* Notes everything that a workload may change. */
void settings_save(void);

/* Each returns 0, or -1 after failure(). */
int settings_enter_mode(enum mode mode);
int settings_restore_pools(void);
int settings_restore(void);

#endif
