// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices.h"

#include <fcntl.h>
#include <unistd.h>

#include "vmm/devices/power.h"
#include "vmm/kvm/vm.h"

_Static_assert(VM_MAX_DISKS + VM_MAX_SHARES + 2 <= VIRTIO_MAX_DEVICES,
	       "every device that the options allow has an address and an interrupt");

int devices_open(struct devices *devices, const struct vm_config *options, struct error *error)
{
	for (unsigned int i = 0; i < options->disk_count; i++) {
		const struct path_option *disk = &options->disks[i];
		struct disk_image image;

		if (disk_image_open(&image, disk->path, disk->read_only, error))
			return -1;
		virtio_block_init(&devices->disks[i], &image, i);
	}
	for (unsigned int i = 0; i < options->share_count; i++) {
		if (virtio_fs_open(&devices->shares[i], options, i, error))
			return -1;
	}
	return 0;
}

int devices_open_console(struct devices *devices, const char *path, struct error *error)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666) : -1;

	if (path && fd < 0)
		return error_errno(error, "cannot write the console to %s", path);
	devices->console_stream.copy_fd = fd;
	return 0;
}

static void join_stream(struct stream *stream, struct vm *vm, bool to_stdio)
{
	stream->in_fd = to_stdio ? STDIN_FILENO : -1;
	stream->out_fd = to_stdio ? STDOUT_FILENO : -1;
	stream->ending = &vm->ending;
}

static int attach_console(struct devices *devices, struct vm *vm, struct error *error)
{
	join_stream(&devices->console_stream, vm, !devices->has_channel);
	devices->kernel_log.ending = &vm->ending;
	devices->console = (struct serial){
		.stream = &devices->console_stream,
		.ioapic = &devices->ioapic,
		.irq = IRQ_CONSOLE,
		.log = &devices->kernel_log,
	};
	return serial_attach(&devices->console, &vm->ports, PORT_CONSOLE, error);
}

static int attach_virtio(struct devices *devices, struct virtio_device *device, struct vm *vm,
			 struct error *error)
{
	return virtio_mmio_attach(device, devices->virtio_count++, vm, &devices->ioapic, error);
}

static int attach_channel(struct devices *devices, struct vm *vm, enum channel_kind kind,
			  struct error *error)
{
	join_stream(&devices->channel_stream, vm, true);
	devices->channel_stream.copy_fd = -1;
	if (kind == CHANNEL_VIRTIO) {
		virtio_console_init(&devices->virtio_channel, &devices->channel_stream);
		return attach_virtio(devices, &devices->virtio_channel.device, vm, error);
	}
	devices->serial_channel = (struct serial){
		.stream = &devices->channel_stream,
		.ioapic = &devices->ioapic,
		.irq = IRQ_CHANNEL,
	};
	return serial_attach(&devices->serial_channel, &vm->ports, PORT_CHANNEL, error);
}

int devices_attach(struct devices *devices, struct vm *vm, const struct vm_config *options,
		   struct error *error)
{
	devices->has_channel = options->channel != CHANNEL_CONSOLE;
	ioapic_attach(&devices->ioapic, vm);
	power_attach(vm);
	/* The channel is the first virtio device, since the guest finds its port by that number. */
	if (attach_console(devices, vm, error) ||
	    (devices->has_channel && attach_channel(devices, vm, options->channel, error)))
		return -1;

	for (unsigned int i = 0; i < options->disk_count; i++) {
		if (attach_virtio(devices, &devices->disks[i].device, vm, error))
			return -1;
	}
	for (unsigned int i = 0; i < options->share_count; i++) {
		if (attach_virtio(devices, &devices->shares[i].device, vm, error))
			return -1;
	}
	if (options->tap && (virtio_net_open(&devices->net, options->tap, error) ||
			     attach_virtio(devices, &devices->net.device, vm, error)))
		return -1;
	return 0;
}

bool devices_are_drained(struct devices *devices)
{
	return stream_is_drained(&devices->console_stream) &&
	       (!devices->has_channel || stream_is_drained(&devices->channel_stream));
}

void devices_print_last_lines(struct devices *devices, FILE *out)
{
	if (!devices->has_channel)
		return;
	pthread_mutex_lock(&devices->console.lock);
	kernel_log_print(&devices->kernel_log, out);
	pthread_mutex_unlock(&devices->console.lock);
}
