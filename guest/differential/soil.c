// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: pvflush-soil WAY PAGES[G] [SHELL-COMMAND]
 *
 * Has the kernel hand over 2 MiB pages, or with G 1 GiB pages, in one of the ways of the table
 * below, and leaves data in every small page of them. Runs the command while it holds the pages. A
 * way that makes copies takes half of PAGES for the originals.
 *
 * The exit status is 1 if a page that must be zero is not, or if the data does not last.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <linux/udmabuf.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

#define SMALL_PAGE_SIZE 4096UL
#define HUGE_SHIFT	21
#define GIGANTIC_SHIFT	30
#define NODE_MASK_BITS	64UL
#define DIRT		0x5a

#define UNRESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct area {
	char *base;
	size_t size;
};

static int page_shift;

static long must(long result, const char *what)
{
	if (result < 0)
		err(STATUS_FAILED, "%s", what);
	return result;
}

static size_t page_size(void)
{
	return 1UL << page_shift;
}

static struct area map(size_t size, int flags, int fd)
{
	char *base = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  flags | MAP_HUGETLB | page_shift << MAP_HUGE_SHIFT, fd, 0);

	if (base == MAP_FAILED)
		err(STATUS_FAILED, "mmap");
	return (struct area){ base, size };
}

/* Populating gives an errno where a plain store would give SIGBUS. */
static void populate(struct area area)
{
	must(madvise(area.base, area.size, MADV_POPULATE_WRITE), "populate");
}

/* The kernel and the driver zero whole small pages, so each one's first and last byte will do. */
static void expect(struct area area, char byte)
{
	for (size_t at = 0; at < area.size; at += SMALL_PAGE_SIZE)
		if (area.base[at] != byte || area.base[at + SMALL_PAGE_SIZE - 1] != byte)
			errx(STATUS_FOUND_FAULT, "%s", byte ? "data was lost" : "data has leaked");
}

static struct area soil(struct area area)
{
	populate(area);
	expect(area, 0);
	for (size_t at = 0; at < area.size; at += SMALL_PAGE_SIZE)
		area.base[at] = area.base[at + SMALL_PAGE_SIZE - 1] = DIRT;
	return area;
}

static struct area by_fault(size_t size)
{
	return soil(map(size, UNRESERVED, -1));
}

static struct area by_reservation(size_t size)
{
	return soil(map(size, MAP_SHARED | MAP_ANONYMOUS, -1));
}

static int new_file(size_t size)
{
	int fd = (int)must(memfd_create("soil", MFD_HUGETLB | MFD_ALLOW_SEALING |
							page_shift << MAP_HUGE_SHIFT),
			   "memfd_create");

	must(ftruncate(fd, (off_t)size), "ftruncate");
	return fd;
}

static struct area by_fallocate(size_t size)
{
	int fd = new_file(size);

	must(fallocate(fd, 0, 0, (off_t)size), "fallocate");
	return soil(map(size, MAP_SHARED, fd));
}

/* udmabuf pins a memfd, and so allocates the pages that the file lacks. */
static struct area by_memfd_pin(size_t size)
{
	int device = (int)must(open("/dev/udmabuf", O_RDWR), "/dev/udmabuf");
	struct udmabuf_create pin = { .memfd = new_file(size), .size = SMALL_PAGE_SIZE };
	struct area area = map(size, MAP_SHARED, (int)pin.memfd);

	must(fcntl((int)pin.memfd, F_ADD_SEALS, F_SEAL_SHRINK), "seal");
	for (; pin.offset < size; pin.offset += page_size())
		close((int)must(ioctl(device, UDMABUF_CREATE, &pin), "pin"));
	return soil(area);
}

/* Only the child returns. */
static struct area by_copy_on_write(size_t size)
{
	struct area area = by_fault(size / 2);
	int status;

	if (must(fork(), "fork")) {
		must(wait(&status), "wait");
		exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
	}
	populate(area);
	return area;
}

/* Has userfaultfd fill @target, which has no pages yet, from @source. */
static int copy_into(struct area target, const char *source)
{
	int fd = (int)must(syscall(SYS_userfaultfd, 0), "userfaultfd");
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { { (uintptr_t)target.base, target.size },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_copy copy = { (uintptr_t)target.base, (uintptr_t)source, .len = target.size };

	must(ioctl(fd, UFFDIO_API, &api), "UFFDIO_API");
	must(ioctl(fd, UFFDIO_REGISTER, &range), "UFFDIO_REGISTER");
	return ioctl(fd, UFFDIO_COPY, &copy);
}

/* The target is shared, since a page that leaves a file keeps no flag that tells of its use. */
static struct area by_userfaultfd(size_t size)
{
	struct area target = map(size / 2, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	must(copy_into(target, by_fault(size / 2).base), "UFFDIO_COPY");
	return target;
}

/* The kernel copies half a page, meets the end of the source, and frees a page that no one saw. */
static struct area by_failed_userfaultfd(size_t size)
{
	struct area source = map(size / 2 + page_size(), UNRESERVED, -1);
	char *end = source.base + size / 2;

	source.size = size / 2;
	must(mprotect(end, page_size(), PROT_NONE), "mprotect");
	soil(source);
	if (!copy_into(map(page_size(), UNRESERVED, -1), end - page_size() / 2) || errno != EFAULT)
		err(STATUS_FAILED, "UFFDIO_COPY did not end at the end of its source");
	return source;
}

static void bind_to_node(struct area area, int node)
{
	unsigned long nodes = 1UL << node;

	must(syscall(SYS_mbind, area.base, area.size, MPOL_BIND, &nodes, NODE_MASK_BITS,
		     MPOL_MF_MOVE | MPOL_MF_STRICT),
	     "mbind");
}

static struct area by_migration(size_t size)
{
	struct area area = map(size / 2, UNRESERVED, -1);

	bind_to_node(area, 0);
	bind_to_node(soil(area), 1);
	return area;
}

/* The kernel moves the first page's data to another page, and poisons the first for good. */
static struct area by_soft_offline(size_t size)
{
	struct area area = by_fault(size / 2);

	must(madvise(area.base, SMALL_PAGE_SIZE, MADV_SOFT_OFFLINE), "MADV_SOFT_OFFLINE");
	return area;
}

static const struct way {
	const char *name;
	struct area (*get_soiled)(size_t size);
} ways[] = {
	{ "fault", by_fault },
	{ "reservation", by_reservation },
	{ "fallocate", by_fallocate },
	{ "memfd_pin", by_memfd_pin },
	{ "copy_on_write", by_copy_on_write },
	{ "userfaultfd", by_userfaultfd },
	{ "failed_userfaultfd", by_failed_userfaultfd },
	{ "migration", by_migration },
	{ "soft_offline", by_soft_offline },
};

static const struct way *find_way(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		if (!strcmp(ways[i].name, name))
			return &ways[i];
	return NULL;
}

int main(int argc, char **argv)
{
	const struct way *way = argc > 2 ? find_way(argv[1]) : NULL;
	struct area area;

	if (!way)
		errx(STATUS_USAGE, "usage: pvflush-soil WAY PAGES[G] [SHELL-COMMAND]");

	page_shift = strchr(argv[2], 'G') ? GIGANTIC_SHIFT : HUGE_SHIFT;
	area = way->get_soiled(strtoul(argv[2], NULL, 10) << page_shift);
	if (argc > 3 && system(argv[3]))
		errx(STATUS_FAILED, "failed: %s", argv[3]);
	expect(area, DIRT);
	return STATUS_OK;
}
