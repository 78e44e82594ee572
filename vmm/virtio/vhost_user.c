// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/vhost_user.h"

#include <linux/vhost_types.h>
#include <string.h>
#include <sys/socket.h>

#include "vmm/base/memory.h"
#include "vmm/virtio/queue.h"

#define PROTOCOL_VERSION 1U

enum vhost_request {
	GET_FEATURES = 1,
	SET_FEATURES = 2,
	SET_OWNER = 3,
	SET_MEM_TABLE = 5,
	SET_VRING_NUM = 8,
	SET_VRING_ADDR = 9,
	SET_VRING_BASE = 10,
	GET_VRING_BASE = 11,
	SET_VRING_KICK = 12,
	SET_VRING_CALL = 13,
};

struct vhost_header {
	uint32_t request;
	uint32_t flags;
	uint32_t size;
};

struct memory_table {
	uint64_t count;
	struct {
		uint64_t address;
		uint64_t size;
		uint64_t host;
		uint64_t offset;
	} regions[MEMORY_MAX_REGIONS];
};

/* Sends a request, and with it the descriptor @fd, @copies times over. */
static bool send_with_fd(int socket, enum vhost_request request, void *payload, uint32_t size,
			 int fd, unsigned int copies)
{
	struct vhost_header header = { request, PROTOCOL_VERSION, size };
	struct iovec parts[] = { { &header, sizeof(header) }, { payload, size } };
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(MEMORY_MAX_REGIONS * sizeof(int))];
	} control = { .room = "" };
	struct msghdr message = {
		.msg_iov = parts,
		.msg_iovlen = 2,
		.msg_control = &control,
		.msg_controllen = copies ? CMSG_SPACE(copies * sizeof(int)) : 0,
	};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(copies * sizeof(int));
	for (unsigned int i = 0; i < copies; i++)
		memcpy(CMSG_DATA(&control.header) + i * sizeof(int), &fd, sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)(sizeof(header) + size);
}

static bool send_request(int socket, enum vhost_request request, void *payload, uint32_t size)
{
	return send_with_fd(socket, request, payload, size, -1, 0);
}

/* This loops because a signal can cut recv() short even with MSG_WAITALL. */
static bool receive_all(int socket, void *bytes, size_t size)
{
	for (ssize_t count; size; size -= (size_t)count) {
		count = recv(socket, bytes, size, 0);
		if (count <= 0)
			return false;
		bytes = (char *)bytes + count;
	}
	return true;
}

static bool receive_reply(int socket, enum vhost_request request, void *payload, uint32_t size)
{
	struct vhost_header header;

	return receive_all(socket, &header, sizeof(header)) && header.request == request &&
	       header.size == size && receive_all(socket, payload, size);
}

static bool share_memory(int socket, const struct memory *memory)
{
	struct memory_table table = { .count = memory->region_count };
	size_t size = sizeof(table.count) + memory->region_count * sizeof(table.regions[0]);

	for (unsigned int i = 0; i < memory->region_count; i++) {
		table.regions[i].address = memory->regions[i].address;
		table.regions[i].size = memory->regions[i].size;
		table.regions[i].host = (uintptr_t)memory->regions[i].host;
		table.regions[i].offset = memory->regions[i].offset;
	}
	return send_with_fd(socket, SET_MEM_TABLE, &table, (uint32_t)size, memory->fd,
			    memory->region_count);
}

bool vhost_user_connect(int socket, const struct memory *memory, uint64_t *features)
{
	return send_request(socket, GET_FEATURES, NULL, 0) &&
	       receive_reply(socket, GET_FEATURES, features, sizeof(*features)) &&
	       send_request(socket, SET_OWNER, NULL, 0) && share_memory(socket, memory);
}

bool vhost_user_set_features(int socket, uint64_t features)
{
	return send_request(socket, SET_FEATURES, &features, sizeof(features));
}

bool vhost_user_start_queue(int socket, uint32_t index, const struct virtqueue *queue, int kick_fd,
			    int call_fd)
{
	struct vhost_vring_state size = { index, queue->size }, base = { index, 0 };
	struct vhost_vring_addr rings = {
		.index = index,
		.desc_user_addr = (uintptr_t)queue->descriptors,
		.used_user_addr = (uintptr_t)queue->used,
		.avail_user_addr = (uintptr_t)queue->available,
	};
	uint64_t wide_index = index;

	/* The kick comes last, since it starts the queue. */
	return send_request(socket, SET_VRING_NUM, &size, sizeof(size)) &&
	       send_request(socket, SET_VRING_BASE, &base, sizeof(base)) &&
	       send_request(socket, SET_VRING_ADDR, &rings, sizeof(rings)) &&
	       send_with_fd(socket, SET_VRING_CALL, &wide_index, sizeof(wide_index), call_fd, 1) &&
	       send_with_fd(socket, SET_VRING_KICK, &wide_index, sizeof(wide_index), kick_fd, 1);
}

bool vhost_user_stop_queue(int socket, uint32_t index)
{
	struct vhost_vring_state state = { index, 0 };

	return send_request(socket, GET_VRING_BASE, &state, sizeof(state)) &&
	       receive_reply(socket, GET_VRING_BASE, &state, sizeof(state));
}
