/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The front end of the vhost-user protocol, which hands a device's queues to
 * another process. Each call returns false if that process has gone.
 */
#ifndef PVFLUSH_VMM_VIRTIO_VHOST_USER_H
#define PVFLUSH_VMM_VIRTIO_VHOST_USER_H

#include <stdbool.h>
#include <stdint.h>

struct memory;
struct virtqueue;

/* Shares @memory with the back end, and learns its features. */
bool vhost_user_connect(int socket, const struct memory *memory, uint64_t *features);
bool vhost_user_set_features(int socket, uint64_t features);

/* The back end serves @queue when @kick_fd is signalled, and then signals @call_fd. */
bool vhost_user_start_queue(int socket, uint32_t index, const struct virtqueue *queue, int kick_fd,
			    int call_fd);

/* Returns when the back end has let go of the queue. */
bool vhost_user_stop_queue(int socket, uint32_t index);

#endif
