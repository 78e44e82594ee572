/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of virtio's memory-mapped transport, version 2. */
#ifndef PVFLUSH_VMM_VIRTIO_MMIO_H
#define PVFLUSH_VMM_VIRTIO_MMIO_H

#include "vmm/virtio/device.h"

/* Makes @device the guest's virtio device number @index, and starts it. */
int virtio_mmio_attach(struct virtio_device *device, unsigned int index, struct vm *vm,
		       struct ioapic *ioapic, struct error *error);

#endif
