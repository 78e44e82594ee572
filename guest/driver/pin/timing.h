/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * PVFLUSH_TIME_PINS: times the kernel's own pins, which the benchmark compares the driver's with.
 */
#ifndef PVFLUSH_DRIVER_PIN_TIMING_H
#define PVFLUSH_DRIVER_PIN_TIMING_H

#include "shared/protocol/pin_timing.h"

/*
 * Pins and unpins a range of the calling process, and fills in the times. Fails as PVFLUSH_PIN
 * does.
 */
int pin_time_kernel(struct pvflush_pin_timing *timing);

#endif
