/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * /dev/pvflush, which serves the ioctls of shared/abi/pvflush_pin.h. Closing a file releases the
 * pins that were made through it, and an open file keeps the module loaded.
 */
#ifndef PVFLUSH_PIN_DEVICE_H
#define PVFLUSH_PIN_DEVICE_H

int pin_device_init(void);
void pin_device_exit(void);

#endif
