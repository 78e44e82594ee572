/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A virtio network card on one of the host's tap devices. It has one queue each way, and its own
 * thread.
 */
#ifndef PVFLUSH_VMM_VIRTIO_NET_H
#define PVFLUSH_VMM_VIRTIO_NET_H

#include <linux/virtio_net.h>

#include "vmm/virtio/device.h"

struct virtio_net {
	struct virtio_device device;
	uint8_t mac[ETH_ALEN];
	int tap_fd;
};

/* The tap device must exist. */
int virtio_net_open(struct virtio_net *net, const char *tap, struct error *error);

#endif
