// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/disk_image.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/signature.h"

/* By the names that qemu-img has for them. */
static const struct signature image_formats[] = {
	SIGNATURE(0, "QFI\xfb\0\0\0\1", "qcow"),
	SIGNATURE(0, "QFI\xfb", "qcow2"),
	SIGNATURE(0, "QED\0", "qed"),
	SIGNATURE(0, "KDMV", "vmdk"),
	SIGNATURE(0, "# Disk DescriptorFile", "vmdk"),
	SIGNATURE(64, "\x7f\x10\xda\xbe", "vdi"),
	SIGNATURE(0, "vhdxfile", "vhdx"),
	SIGNATURE(0, "conectix", "vpc"),
	{ 0 },
};

static const struct signature compressors[] = {
	SIGNATURE(0, "\x1f\x8b\x08", "gzip"),
	SIGNATURE(0, "\3757zXZ\0", "xz"),
	SIGNATURE(0, "\x28\xb5\x2f\xfd", "zstd"),
	{ 0 },
};

static int check_format(int fd, const char *path, struct error *error)
{
	char start[512];
	ssize_t length = pread(fd, start, sizeof(start), 0);
	const struct signature *format;

	if (length < 0)
		return error_errno(error, "cannot read it");
	if (!length)
		return error_set(error, "it is empty");
	format = signature_find(image_formats, start, (size_t)length);
	if (format)
		return error_set(
			error,
			"it is a %s image, and only raw images are taken; convert it with: qemu-img convert -f %s -O raw '%s' '%s.raw'",
			format->name, format->name, path, path);
	format = signature_find(compressors, start, (size_t)length);
	if (format)
		return error_set(error, "it is compressed; unpack it with: %s -dk '%s'",
				 format->name, path);
	return 0;
}

static int open_and_lock(const char *path, bool read_only, struct error *error)
{
	struct flock lock = { .l_type = read_only ? F_RDLCK : F_WRLCK };
	struct stat status;
	int fd;

	if (stat(path, &status))
		return error_set(error, "%m");
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return error_set(error, "it is neither a file nor a block device");

	/* O_EXCL refuses a block device that the host has mounted. */
	fd = open(path, O_CLOEXEC | (read_only ? O_RDONLY : O_RDWR) |
				(!read_only && S_ISBLK(status.st_mode) ? O_EXCL : 0));
	if (fd < 0)
		return error_set(error, "%m%s",
				 !read_only && !access(path, R_OK) ? "; add ,ro to only read it" :
								     "");
	if (!fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	if (errno == EAGAIN)
		return error_set(error, "it is in use by another VM, or is given twice");
	return error_errno(error, "cannot lock it");
}

int disk_image_open(struct disk_image *image, const char *path, bool read_only, struct error *error)
{
	image->read_only = read_only;
	image->fd = open_and_lock(path, read_only, error);
	if (image->fd < 0 || check_format(image->fd, path, error))
		return error_prefix(error, "disk %s", path);
	image->size = (uint64_t)lseek(image->fd, 0, SEEK_END);
	return 0;
}
