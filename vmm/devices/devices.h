/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's devices, put together as the options ask. */
#ifndef PVFLUSH_VMM_DEVICES_DEVICES_H
#define PVFLUSH_VMM_DEVICES_DEVICES_H

#include "vmm/devices/ioapic.h"
#include "vmm/devices/kernel_log.h"
#include "vmm/devices/serial.h"
#include "vmm/devices/stream.h"
#include "vmm/options.h"

struct devices {
	struct ioapic ioapic;
	struct kernel_log kernel_log;
	struct serial console;
	struct serial serial_channel;
	unsigned int virtio_count;
	bool has_channel;
	struct stream console_stream;
	struct stream channel_stream;
};

/* Opens and checks the disks and shares. Needs no VM. */
int devices_open(struct devices *devices, const struct options *options, struct error *error);

/* Creates the file of --console, if @path is not NULL. */
int devices_open_console(struct devices *devices, const char *path, struct error *error);

int devices_attach(struct devices *devices, struct vm *vm, const struct options *options,
		   struct error *error);

/* Whether all of the guest's output is written. If not, vm->ending.event_fd will tell. */
bool devices_drain(struct devices *devices);

#endif
