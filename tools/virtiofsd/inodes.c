// SPDX-License-Identifier: GPL-2.0-only
/*
 * pvflush-virtiofsd.so is preloaded into virtiofsd, so that two files never look like one.
 *
 * The host tells files apart by device and inode number, but FUSE carries only the inode number.
 * Programs in a guest would take files of two devices for hard links, and tar, cp and the dynamic
 * loader would use one for the other. virtiofsd's remedy, a submount for each device, falls short:
 * an overlay cannot cross a submount, and only a directory can be one, which leaves out a bind
 * mount of a file and the files of an overlay. So this library gives each pair of a device and an
 * inode number a number of its own, as QEMU's multidevs=remap does for 9p:
 *
 *	0, 15 bits that number the device with the inode's top 16 bits, the inode's other 48 bits
 *	1, 63 bits that number the file, once all those 15 bits are taken
 *
 * Files on the device of the shared directory keep their inode numbers, if those fit into 48 bits.
 *
 * QEMU's virtiofsd calls the C library's functions, and the one in Rust mostly calls syscall().
 * Each kills itself at a system call that its sandbox does not list, so this library adds only
 * statx() and those of malloc() and a mutex.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "shared/lib/virtiofsd.h"

#define INODE_BITS   48
#define MAX_PREFIXES (1U << 15)
/* Each takes 64 bytes for good, and a guest can create files without end. */
#define MAX_FILES	  (1U << 24)
#define FIRST_FILE_NUMBER (UINT64_C(1) << 63)

/* Gives each distinct pair of a device and an inode number the next free number, for good. */
struct numbering {
	void *entries; /* a tsearch() tree */
	uint64_t count;
};

struct numbered_pair {
	uint64_t pair[2];
	uint64_t number;
};

/* virtiofsd may serve requests in several threads. The lock guards the three variables below. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct numbering prefixes, files;
/* The directory that readdir64() read last. This saves a statx() for each of its entries. */
static struct {
	DIR *stream;
	dev_t device;
} last_listed;

static typeof(syscall) *libc_syscall;
static typeof(readdir64) *libc_readdir64;
static typeof(closedir) *libc_closedir;

/* The first call may come from the constructor of another library, before ours has run. */
#define LIBC(name) (libc_##name ?: (typeof(name) *)dlsym(RTLD_NEXT, #name))

static int compare_pairs(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(((struct numbered_pair *)NULL)->pair));
}

/* Returns @limit for a new pair if there are that many already. */
static uint64_t number_of(struct numbering *numbering, dev_t device, uint64_t inode, uint64_t limit)
{
	struct numbered_pair key = { { device, inode }, numbering->count };
	struct numbered_pair *entry, **found = tfind(&key, &numbering->entries, compare_pairs);

	if (found)
		return (*found)->number;
	if (numbering->count == limit)
		return limit;
	entry = malloc(sizeof(key));
	if (!entry ||
	    !tsearch(memcpy(entry, &key, sizeof(key)), &numbering->entries, compare_pairs))
		abort();
	return numbering->count++;
}

/* Replaces the 64 bits at @inode, whose type differs among the callers. Fails with EOVERFLOW if no number is left. */
static int make_unique(dev_t device, void *inode)
{
	uint64_t number, prefix, file = 0;

	memcpy(&number, inode, sizeof(number));
	pthread_mutex_lock(&lock);
	prefix = number_of(&prefixes, device, number >> INODE_BITS, MAX_PREFIXES);
	if (prefix == MAX_PREFIXES)
		file = number_of(&files, device, number, MAX_FILES);
	pthread_mutex_unlock(&lock);

	if (file == MAX_FILES) {
		errno = EOVERFLOW;
		return -1;
	}
	if (prefix == MAX_PREFIXES)
		number = FIRST_FILE_NUMBER + file;
	else
		number = prefix << INODE_BITS | (number & ((UINT64_C(1) << INODE_BITS) - 1));
	memcpy(inode, &number, sizeof(number));
	return 0;
}

static dev_t device_of(const struct statx *file)
{
	return makedev(file->stx_dev_major, file->stx_dev_minor);
}

/* As statx() with no fields requested, which gives the device and the attributes. */
static int identify(int directory, const char *path, struct statx *file)
{
	return (int)LIBC(syscall)(SYS_statx, directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0,
				  file);
}

__attribute__((constructor)) static void start(void)
{
	struct statx tree;

	libc_syscall = LIBC(syscall);
	libc_readdir64 = LIBC(readdir64);
	libc_closedir = LIBC(closedir);
	if (!identify(AT_FDCWD, VIRTIOFSD_TREE, &tree))
		make_unique(device_of(&tree), &(uint64_t){ 0 });
}

int statx(int directory, const char *path, int flags, unsigned int mask, struct statx *file)
{
	if (LIBC(syscall)(SYS_statx, directory, path, flags, mask, file))
		return -1;
	return make_unique(device_of(file), &file->stx_ino);
}

int fstatat64(int directory, const char *path, struct stat64 *file, int flags)
{
	if (LIBC(syscall)(SYS_newfstatat, directory, path, file, flags))
		return -1;
	return make_unique(file->st_dev, &file->st_ino);
}

int fstat64(int fd, struct stat64 *file)
{
	return fstatat64(fd, "", file, AT_EMPTY_PATH);
}

struct dirent64 *readdir64(DIR *stream)
{
	struct dirent64 *entry = LIBC(readdir64)(stream);
	struct statx directory;
	dev_t device;
	bool known;

	if (!entry)
		return NULL;
	pthread_mutex_lock(&lock);
	if (last_listed.stream != stream && !identify(dirfd(stream), "", &directory)) {
		last_listed.stream = stream;
		last_listed.device = device_of(&directory);
	}
	known = last_listed.stream == stream;
	device = last_listed.device;
	pthread_mutex_unlock(&lock);

	return known && !make_unique(device, &entry->d_ino) ? entry : NULL;
}

/* The next stream may get the address of this one. */
int closedir(DIR *stream)
{
	pthread_mutex_lock(&lock);
	last_listed.stream = NULL;
	pthread_mutex_unlock(&lock);
	return LIBC(closedir)(stream);
}

static long read_entries(int fd, char *buffer, size_t size)
{
	long length = LIBC(syscall)(SYS_getdents64, fd, buffer, size);
	struct statx directory;

	if (length <= 0)
		return length;
	if (identify(fd, "", &directory))
		return -1;
	for (long offset = 0; offset < length;) {
		struct dirent64 *entry = (struct dirent64 *)(buffer + offset);

		if (make_unique(device_of(&directory), &entry->d_ino))
			return -1;
		offset += entry->d_reclen;
	}
	return length;
}

/*
 * virtiofsd looks a file up with O_PATH, which does not enter an automount point. The lab's shares
 * have one for each submount. Such a point has the device of its parent and the inode number of
 * the root below it, so it may well look like another directory. O_DIRECTORY enters it.
 */
static bool must_reopen_as_directory(int fd, uint64_t flags)
{
	struct statx file;

	if (fd < 0 || (flags & (O_PATH | O_DIRECTORY)) != O_PATH || identify(fd, "", &file))
		return false;
	return file.stx_attributes & STATX_ATTR_AUTOMOUNT;
}

static int open_at(int directory, const char *path, int flags, mode_t mode)
{
	int fd = (int)LIBC(syscall)(SYS_openat, directory, path, flags, mode);

	if (!must_reopen_as_directory(fd, (unsigned int)flags))
		return fd;
	close(fd);
	return (int)LIBC(syscall)(SYS_openat, directory, path, flags | O_DIRECTORY, mode);
}

static int open_at2(int directory, const char *path, const struct open_how *how, size_t size)
{
	int fd = (int)LIBC(syscall)(SYS_openat2, directory, path, how, size);
	struct open_how entering;

	if (fd < 0 || !must_reopen_as_directory(fd, how->flags))
		return fd;
	close(fd);
	entering = *how;
	entering.flags |= O_DIRECTORY;
	return (int)LIBC(syscall)(SYS_openat2, directory, path, &entering, sizeof(entering));
}

int openat(int directory, const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode = 0;

	va_start(arguments, flags);
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return open_at(directory, path, flags, mode);
}

int openat64(int directory, const char *path, int flags, ...) __attribute__((alias("openat")));

/* As in the C library, six arguments are passed on, however many the system call takes. */
long syscall(long number, ...)
{
	va_list arguments;
	long word[6];

	va_start(arguments, number);
	for (size_t i = 0; i < 6; i++)
		word[i] = va_arg(arguments, long);
	va_end(arguments);

	switch (number) {
	case SYS_statx:
		return statx((int)word[0], (char *)word[1], (int)word[2], (unsigned int)word[3],
			     (struct statx *)word[4]);
	case SYS_getdents64:
		return read_entries((int)word[0], (char *)word[1], (size_t)word[2]);
	case SYS_openat2:
		return open_at2((int)word[0], (char *)word[1], (struct open_how *)word[2],
				(size_t)word[3]);
	default:
		return LIBC(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
	}
}
