// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/fs.h"

#include <linux/virtio_ids.h>
#include <linux/virtio_mmio.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "vmm/base/thread.h"
#include "vmm/kvm/vm.h"
#include "vmm/virtio/vhost_user.h"

#define RING_FEATURES \
	(VIRTIO_FEATURE(VIRTIO_RING_F_INDIRECT_DESC) | VIRTIO_FEATURE(VIRTIO_RING_F_EVENT_IDX))

static const char *share_path(const struct virtio_fs *fs)
{
	return fs->options->shares[fs->number].path;
}

static bool activate(struct virtio_device *device)
{
	struct virtio_fs *fs = (struct virtio_fs *)device;
	const struct virtqueue *queues = device->state.queues;

	if (!queues[0].size || !queues[1].size ||
	    !vhost_user_set_features(fs->server.socket, device->state.features))
		return false;
	fs->active = true;
	for (uint32_t i = 0; i < VIRTIO_FS_QUEUES; i++) {
		if (!vhost_user_start_queue(fs->server.socket, i, &queues[i], fs->kick_fds[i],
					    fs->call_fd))
			return false;
	}
	return true;
}

/* Failures are ignored here, because forward_interrupts() reports a server that has gone. */
static void reset(struct virtio_device *device)
{
	struct virtio_fs *fs = (struct virtio_fs *)device;

	for (uint32_t i = 0; fs->active && i < VIRTIO_FS_QUEUES; i++)
		vhost_user_stop_queue(fs->server.socket, i);
	fs->active = false;
}

/* The server cannot interrupt the guest itself: the VMM has to set the cause in a register first. */
static void forward_interrupts(void *context)
{
	struct virtio_fs *fs = context;
	struct pollfd events[] = {
		{ .fd = fs->call_fd, .events = POLLIN },
		{ .fd = fs->server.socket, .events = POLLRDHUP },
	};
	struct error error;
	eventfd_t count;

	while (!events[1].revents) {
		if (poll(events, 2, -1) > 0 && !eventfd_read(fs->call_fd, &count))
			virtio_interrupt(&fs->device, VIRTIO_MMIO_INT_VRING);
	}
	/* Without the server, the guest would wait for its files for ever. */
	virtiofsd_explain_end(&fs->server, &error);
	ending_set(&fs->device.vm->ending, ENDING_FAILURE, "share %s: %s", share_path(fs),
		   error.message);
}

static int start_server(struct virtio_fs *fs, struct error *error)
{
	uint64_t features;

	if (virtiofsd_start(&fs->server, fs->options, fs->number, error))
		return -1;
	if (!vhost_user_connect(fs->server.socket, &fs->device.vm->memory, &features))
		return virtiofsd_explain_end(&fs->server, error);
	fs->device.offered_features |= features & RING_FEATURES;
	return 0;
}

static int start(struct virtio_device *device, struct error *error)
{
	struct virtio_fs *fs = (struct virtio_fs *)device;

	if (start_server(fs, error))
		return error_prefix(error, "share %s", share_path(fs));
	for (unsigned int i = 0; i < VIRTIO_FS_QUEUES; i++) {
		fs->kick_fds[i] = virtio_open_kick(device, (int)i, error);
		if (fs->kick_fds[i] < 0)
			return -1;
	}
	fs->call_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fs->call_fd < 0)
		return error_errno(error, "cannot create an eventfd");
	return thread_start("virtio-fs", forward_interrupts, fs, error) < 0 ? -1 : 0;
}

int virtio_fs_open(struct virtio_fs *fs, const struct vm_config *options, unsigned int number,
		   struct error *error)
{
	static const struct virtio_type type = {
		.id = VIRTIO_ID_FS,
		.queue_count = VIRTIO_FS_QUEUES,
		.start = start,
		.activate = activate,
		.reset = reset,
	};

	*fs = (struct virtio_fs){
		.device = { .type = &type,
			    .config = &fs->config,
			    .config_size = sizeof(fs->config) },
		.config.num_request_queues = 1,
		.options = options,
		.number = number,
	};
	snprintf((char *)fs->config.tag, sizeof(fs->config.tag), SHARE_TAG, number);
	if (virtiofsd_check(share_path(fs), error))
		return error_prefix(error, "share %s", share_path(fs));
	return 0;
}
