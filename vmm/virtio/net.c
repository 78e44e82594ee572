// SPDX-License-Identifier: GPL-2.0-only
#include <net/if.h> /* before the kernel's headers, which then leave its names alone */

#include "vmm/virtio/net.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "shared/lib/error.h"

enum {
	QUEUE_RECEIVE,
	QUEUE_TRANSMIT,
	QUEUE_COUNT
};

#define MAC_LOCAL 0x02U
#define MAC_GUEST 0x04U

static int64_t receive(struct virtio_device *device, struct chain *chain)
{
	struct virtio_net *net = (struct virtio_net *)device;
	struct virtio_net_hdr_v1 header = { .num_buffers = 1 };
	struct span *span = &chain->writable;
	ssize_t length = readv(net->tap_fd, span->pieces, span->count);

	/*
	 * Watch the tap only while there is a buffer to fill, or a waiting packet would make us
	 * spin.
	 */
	if (length >= 0 || errno == EAGAIN)
		device->watched_fd = net->tap_fd;
	if (length < 0)
		return VIRTIO_REQUEST_LATER;
	/* The host has done all checksums, since it was offered no offload. */
	return span_write(span, &header, sizeof(header)) ? length : VIRTIO_REQUEST_BAD;
}

static int64_t transmit(struct virtio_device *device, struct chain *chain)
{
	const struct virtio_net *net = (struct virtio_net *)device;
	/* The host checks the header. A packet that it refuses is lost, as on a wire. */
	ssize_t ignored = writev(net->tap_fd, chain->readable.pieces, chain->readable.count);

	(void)ignored;
	return 0;
}

static bool serve(struct virtio_device *device)
{
	return virtio_serve_queue(device, QUEUE_TRANSMIT, transmit) &&
	       virtio_serve_queue(device, QUEUE_RECEIVE, receive);
}

static int open_tap(struct virtio_net *net, const char *name, struct error *error)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int header_size = sizeof(struct virtio_net_hdr_v1);

	/* For root, TUNSETIFF would make a new device that leads nowhere. */
	if (!if_nametoindex(name))
		return error_set(
			error,
			"there is no such device; make it with: ip tuntap add %s mode tap user $USER",
			name);
	net->tap_fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (net->tap_fd < 0)
		return error_errno(error, "cannot open /dev/net/tun");

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(net->tap_fd, TUNSETIFF, &request)) {
		if (errno == EINVAL)
			return error_set(error, "it is not a tap device with one queue");
		return error_errno(error, "cannot attach to it");
	}
	if (ioctl(net->tap_fd, TUNSETVNETHDRSZ, &header_size) ||
	    ioctl(net->tap_fd, TUNSETOFFLOAD, 0) || ioctl(net->tap_fd, SIOCGIFHWADDR, &request))
		return error_errno(error, "cannot set it up");

	/*
	 * The guest's address is derived from the tap's, and so is just as unique and as lasting.
	 */
	memcpy(net->mac, request.ifr_hwaddr.sa_data, sizeof(net->mac));
	net->mac[0] = (net->mac[0] ^ MAC_GUEST) | MAC_LOCAL;
	return 0;
}

int virtio_net_open(struct virtio_net *net, const char *tap, struct error *error)
{
	static const struct virtio_type type = {
		.id = VIRTIO_ID_NET,
		.queue_count = QUEUE_COUNT,
		.start = virtio_start_thread,
		.serve = serve,
	};

	net->device = (struct virtio_device){
		.type = &type,
		.offered_features = VIRTIO_FEATURE(VIRTIO_NET_F_MAC) |
				    VIRTIO_FEATURE(VIRTIO_NET_F_CSUM) |
				    VIRTIO_FEATURE(VIRTIO_NET_F_HOST_TSO4) |
				    VIRTIO_FEATURE(VIRTIO_NET_F_HOST_TSO6),
		.config = net->mac,
		.config_size = sizeof(net->mac),
	};
	return open_tap(net, tap, error) ? error_prefix(error, "tap %s", tap) : 0;
}
