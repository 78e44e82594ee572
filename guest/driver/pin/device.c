// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "backing/backing.h"
#include "pin/device.h"
#include "pin/pin.h"
#include "pin/timing.h"

/* The pins of one open file, indexed by handle. */
struct pin_table {
	struct xarray pins;
	/* Handles are not reused at once, so that a second unpin does not release a newer pin. */
	u32 next_handle;
};

static int deliver_extents(const struct pvflush_extent *extents, struct pvflush_pin *request)
{
	int error;

	if (request->extent_count > request->max_extents)
		return -ENOSPC;
	if (copy_to_user(u64_to_user_ptr(request->extents), extents,
			 array_size(request->extent_count, sizeof(*extents))))
		return -EFAULT;
	if (!(request->flags & PVFLUSH_PIN_POPULATE) || !IS_ENABLED(PVFLUSH_HUGETLB))
		return 0;

	error = populate_extents(extents, request->extent_count);
	if (!error)
		request->result_flags |= PVFLUSH_PIN_POPULATED;
	return error == -ENODEV ? 0 : error;
}

static int describe_pin(const struct pin *pin, struct pvflush_pin *request)
{
	struct pvflush_extent *extents =
		kvmalloc_array(pin->count, sizeof(*extents), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	int error;

	if (!extents)
		return -ENOMEM;

	request->extent_count = pin_extents(pin, extents);
	error = deliver_extents(extents, request);
	kvfree(extents);
	return error;
}

/* The handle is only reserved at first: once the pin is in the table, any thread can free it. */
static int publish_pin(struct pin_table *table, struct pin *pin, struct pvflush_pin *request,
		       struct pvflush_pin __user *user)
{
	u32 handle;
	int error = xa_alloc_cyclic(&table->pins, &handle, NULL, xa_limit_32b, &table->next_handle,
				    GFP_KERNEL_ACCOUNT);

	if (error < 0)
		return error;

	request->handle = handle;
	if (copy_to_user(user, request, sizeof(*request)))
		error = -EFAULT;
	else
		error = xa_err(xa_store(&table->pins, handle, pin, GFP_KERNEL_ACCOUNT));
	if (error)
		xa_release(&table->pins, handle);
	return error;
}

static int ioctl_pin(struct pin_table *table, struct pvflush_pin __user *user)
{
	struct pvflush_pin request;
	struct pin *pin;
	int error;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if ((request.flags & ~PVFLUSH_PIN_POPULATE) || request.reserved[0] || request.reserved[1])
		return -EINVAL;

	pin = pin_create(request.address, request.length);
	if (IS_ERR(pin))
		return (int)PTR_ERR(pin);

	request.result_flags = 0;
	error = describe_pin(pin, &request) ?: publish_pin(table, pin, &request, user);
	if (error)
		pin_destroy(pin);
	if (error == -ENOSPC && put_user(request.extent_count, &user->extent_count))
		return -EFAULT;
	return error;
}

static int ioctl_unpin(struct pin_table *table, const u64 __user *user)
{
	struct pin *pin;
	u64 handle;

	if (get_user(handle, user))
		return -EFAULT;

	/* A handle that is only reserved reads as NULL, and must stay reserved. */
	xa_lock(&table->pins);
	pin = xa_load(&table->pins, handle);
	if (pin)
		__xa_erase(&table->pins, handle);
	xa_unlock(&table->pins);
	if (!pin)
		return -ENOENT;

	pin_destroy(pin);
	return 0;
}

static int ioctl_time_pins(struct pvflush_pin_timing __user *user)
{
	struct pvflush_pin_timing timing;
	int error;

	if (copy_from_user(&timing, user, sizeof(timing)))
		return -EFAULT;

	error = pin_time_kernel(&timing);
	if (!error && copy_to_user(user, &timing, sizeof(timing)))
		return -EFAULT;
	return error;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *user = u64_to_user_ptr((u64)argument);

	/* A process that has given up its privileges may still release what it pinned. */
	switch (command) {
	case PVFLUSH_PIN:
		return capable(CAP_SYS_ADMIN) ? ioctl_pin(file->private_data, user) : -EPERM;
	case PVFLUSH_UNPIN:
		return ioctl_unpin(file->private_data, user);
	case PVFLUSH_TIME_PINS:
		return capable(CAP_SYS_ADMIN) ? ioctl_time_pins(user) : -EPERM;
	default:
		return -ENOTTY;
	}
}

static int device_open(struct inode *inode, struct file *file)
{
	struct pin_table *table;

	/*
	 * Without this check, a user could open the file and have a privileged program pin through
	 * it.
	 */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	if (!table)
		return -ENOMEM;

	xa_init_flags(&table->pins, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	file->private_data = table;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	struct pin_table *table = file->private_data;
	unsigned long handle;
	struct pin *pin;

	xa_for_each(&table->pins, handle, pin)
		pin_destroy(pin);
	xa_destroy(&table->pins);
	kfree(table);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pvflush",
	.fops = &operations,
	.mode = 0600,
};

int pin_device_init(void)
{
	return misc_register(&device);
}

void pin_device_exit(void)
{
	misc_deregister(&device);
}
