// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/devices.h"

#include <fcntl.h>
#include <unistd.h>

#include "vmm/devices/power.h"
#include "vmm/vm.h"

int devices_open(struct devices *devices, const struct options *options, struct error *error)
{
	(void)devices;
	if (options->disk_count || options->share_count || options->tap ||
	    options->channel == CHANNEL_VIRTIO)
		return error_set(error, "this build has no virtio devices");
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

static int attach_channel(struct devices *devices, struct vm *vm, struct error *error)
{
	join_stream(&devices->channel_stream, vm, true);
	devices->channel_stream.copy_fd = -1;
	devices->serial_channel = (struct serial){
		.stream = &devices->channel_stream,
		.ioapic = &devices->ioapic,
		.irq = IRQ_CHANNEL,
	};
	return serial_attach(&devices->serial_channel, &vm->ports, PORT_CHANNEL, error);
}

int devices_attach(struct devices *devices, struct vm *vm, const struct options *options,
		   struct error *error)
{
	devices->has_channel = options->channel != CHANNEL_CONSOLE;
	ioapic_attach(&devices->ioapic, vm);
	power_attach(vm);
	if (attach_console(devices, vm, error))
		return -1;
	return devices->has_channel ? attach_channel(devices, vm, error) : 0;
}

bool devices_drain(struct devices *devices)
{
	return stream_is_drained(&devices->console_stream) &&
	       (!devices->has_channel || stream_is_drained(&devices->channel_stream));
}
