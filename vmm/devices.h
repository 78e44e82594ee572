/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guest's devices, put together as the options ask. The "console" is the first serial port. The
 * "channel", if there is one, is a second serial port or a virtio console, and takes over the VMM's
 * standard input and output.
 *
 * Call devices_open(), devices_open_console() and devices_attach(), in that order.
 */
#ifndef PVFLUSH_VMM_DEVICES_H
#define PVFLUSH_VMM_DEVICES_H

#include "shared/lib/vm_config.h"
#include "vmm/devices/ioapic.h"
#include "vmm/devices/kernel_log.h"
#include "vmm/devices/serial.h"
#include "vmm/devices/stream.h"
#include "vmm/virtio/block.h"
#include "vmm/virtio/console.h"
#include "vmm/virtio/fs.h"
#include "vmm/virtio/net.h"

struct devices {
	struct ioapic ioapic;
	struct serial console;
	struct serial serial_channel;
	struct virtio_console virtio_channel;
	struct virtio_net net;
	struct virtio_block disks[VM_MAX_DISKS];
	struct virtio_fs shares[VM_MAX_SHARES];
	unsigned int virtio_count;
	bool has_channel;
	struct kernel_log kernel_log;
	struct stream console_stream;
	struct stream channel_stream;
};

/* Opens and checks the disks and shares. Needs no VM. */
int devices_open(struct devices *devices, const struct vm_config *options, struct error *error);

/* Creates the file of --console, if @path is not NULL. */
int devices_open_console(struct devices *devices, const char *path, struct error *error);

/* Puts the devices on the VM's buses, and starts their threads. */
int devices_attach(struct devices *devices, struct vm *vm, const struct vm_config *options,
		   struct error *error);

/* Whether all of the guest's output is written. If not, ask again at vm->ending.event_fd. */
bool devices_are_drained(struct devices *devices);

/* Prints the kernel's last lines, unless they went to standard output. */
void devices_print_last_lines(struct devices *devices, FILE *out);

#endif
