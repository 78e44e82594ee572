// SPDX-License-Identifier: GPL-2.0-only
/* pin-case NAME: one test of /dev/pvflush. pin.test sets up the pools and the zones. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/protocol/pin_timing.h"
#include "tests/gigantic/pages.h"

#define MOVABLE_ZONE_PAGES 128

#define PAGES 4
#define SIZE  (PAGES * HUGE_PAGE)

static int device;
static struct pvflush_extent extents[PAGES];

static struct pvflush_pin request_for(const char *start, uint64_t length)
{
	return (struct pvflush_pin){ .address = (uintptr_t)start,
				     .length = length,
				     .extents = (uintptr_t)extents,
				     .max_extents = PAGES };
}

static struct pvflush_pin pin(const char *start, uint64_t length)
{
	struct pvflush_pin request = request_for(start, length);

	require(!ioctl(device, PVFLUSH_PIN, &request));
	return request;
}

static void unpin(struct pvflush_pin request)
{
	require(!ioctl(device, PVFLUSH_UNPIN, &request.handle));
}

static uint64_t charged(void)
{
	return (uint64_t)read_field("/proc/self/status", "VmPin:") * KIB;
}

static int64_t free_pages(void)
{
	return read_field("/proc/meminfo", "HugePages_Free:");
}

/* The kernel's own count of the pins that are outstanding. */
static int64_t references(void)
{
	write_number("/proc/sys/vm/stat_refresh", 1);
	return read_field("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_field("/proc/vmstat", "nr_foll_pin_released");
}

static bool is_refused(struct pvflush_pin request, int error)
{
	uint64_t before = charged();

	return ioctl(device, PVFLUSH_PIN, &request) && errno == error && charged() == before;
}

/* Compares the last extents that were returned with the page tables. */
static void require_extents(const char *start, struct pvflush_pin request)
{
	const char *next = start;

	for (const struct pvflush_extent *at = extents; at < extents + request.extent_count; at++) {
		require(at == extents || at[-1].address + at[-1].length != at->address);
		for (uint64_t offset = 0; offset < at->length; offset += MIB)
			require(physical_address(next + offset) == at->address + offset);
		next += at->length;
		require(physical_address(next - 1) == at->address + at->length - 1);
	}
	require(next == start + request.length);
}

static void drop_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	require(!syscall(SYS_capget, &header, sets));
	sets[0].effective &= ~(1U << capability);
	require(!syscall(SYS_capset, &header, sets));
}

static int status_of(pid_t child)
{
	int status = -1;

	require(waitpid(child, &status, 0) == child);
	return status;
}

static void pin_pages(uint64_t count, uint64_t page_size)
{
	char *memory = map_pages(count * page_size, page_size);
	struct pvflush_pin whole = pin(memory, count * page_size), part;

	require_extents(memory, whole);
	require(references() == (int64_t)count && charged() == count * page_size);
	unpin(whole);

	/* A pin of part of a huge page holds the whole page, and is charged for all of it. */
	part = pin(memory + 3 * SMALL_PAGE, count * page_size - 5 * SMALL_PAGE);
	require_extents(memory + 3 * SMALL_PAGE, part);
	require(references() == (int64_t)count && charged() == count * page_size);
	unpin(part);
	require(ioctl(device, PVFLUSH_UNPIN, &part.handle) && errno == ENOENT);
}

static void test_huge(void)
{
	pin_pages(PAGES, HUGE_PAGE);
}

static void test_gigantic(void)
{
	pin_pages(1, GIB);
}

static void test_bad_requests(void)
{
	char *memory = map_pages(SIZE, HUGE_PAGE);
	struct pvflush_pin good = request_for(memory, SIZE), bad;
	int64_t before = free_pages();

	require(is_refused(request_for(memory, 0), EINVAL));
	require(is_refused(request_for(memory + 1, SMALL_PAGE), EINVAL));
	require(is_refused(request_for(memory, SMALL_PAGE + 1), EINVAL));
	require(is_refused(request_for(memory, -SMALL_PAGE), EINVAL));
	require(is_refused(request_for(map_pages(SIZE, SMALL_PAGE), SIZE), EINVAL));
	bad = good;
	bad.flags = 2;
	require(is_refused(bad, EINVAL));
	bad = good;
	bad.reserved[1] = 1;
	require(is_refused(bad, EINVAL));
	require(!mprotect(memory + 2 * HUGE_PAGE, HUGE_PAGE, PROT_READ) &&
		is_refused(good, EFAULT));
	require(!munmap(memory + 2 * HUGE_PAGE, HUGE_PAGE) && is_refused(good, EFAULT));
	require(free_pages() == before);

	bad = request_for(memory, HUGE_PAGE);
	bad.extents = 0;
	require(is_refused(bad, EFAULT));
	bad.max_extents = 0;
	require(ioctl(device, PVFLUSH_PIN, &bad) && errno == ENOSPC && bad.extent_count == 1);
	require(ioctl(device, _IO(PVFLUSH_IOCTL_TYPE, 0), 0) && errno == ENOTTY);
}

static void test_privilege(void)
{
	char *memory = map_pages(SIZE, HUGE_PAGE);
	struct pvflush_pin request = pin(memory, SIZE);
	struct pvflush_pin_timing timing = { (uintptr_t)memory, SIZE, 1, 0, 0 };

	drop_capability(CAP_SYS_ADMIN);
	require(open(PVFLUSH_DEVICE, O_RDWR) < 0 && errno == EPERM);
	require(is_refused(request_for(memory, SIZE), EPERM));
	require(ioctl(device, PVFLUSH_TIME_PINS, &timing) && errno == EPERM);
	unpin(request);
}

static void test_limit(void)
{
	char *memory = map_pages(SIZE, HUGE_PAGE);
	struct pvflush_pin first;

	require(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 2 * HUGE_PAGE, 2 * HUGE_PAGE }));
	unpin(pin(memory, SIZE));

	drop_capability(CAP_IPC_LOCK);
	require(is_refused(request_for(memory, 2 * HUGE_PAGE + SMALL_PAGE), ENOMEM));
	first = pin(memory, 2 * HUGE_PAGE);
	require(is_refused(request_for(memory + 2 * HUGE_PAGE, SMALL_PAGE), ENOMEM));
	unpin(first);
	unpin(pin(memory + 2 * HUGE_PAGE, SMALL_PAGE));
}

static void test_close(void)
{
	int64_t before = free_pages();
	char *memory = map_pages(SIZE, HUGE_PAGE);
	struct pvflush_pin request = pin(memory, SIZE);
	int other = open(PVFLUSH_DEVICE, O_RDWR);

	pin(memory, HUGE_PAGE);
	require(ioctl(other, PVFLUSH_UNPIN, &request.handle) && errno == ENOENT);
	require(!munmap(memory, SIZE) && free_pages() == before - PAGES);
	require(!close(device) && free_pages() == before);
}

static void test_exit(void)
{
	int64_t before = free_pages();
	pid_t child = fork();

	if (!child) {
		device = open(PVFLUSH_DEVICE, O_RDWR);
		pin(map_pages(SIZE, HUGE_PAGE), SIZE);
		raise(SIGKILL);
	}
	require(WIFSIGNALED(status_of(child)) && free_pages() == before);
}

/* Copy-on-write must give the copy to the child, and never move the parent off its pages. */
static void test_fork(void)
{
	char *memory = memset(map_pages(SIZE, HUGE_PAGE), 1, SIZE);
	struct pvflush_pin request = pin(memory, SIZE);
	pid_t child = fork();

	require(child >= 0);
	if (!child) {
		require(!charged() && memory[0] == 1);
		require(physical_address(memory) != extents[0].address);
		memory[0] = 2;
		_exit(0);
	}
	memset(memory + 1, 3, SIZE - 1);
	require(!status_of(child) && memory[0] == 1);
	require_extents(memory, request);
	require(references() == PAGES);
	unpin(request);
}

static void test_truncate(void)
{
	int64_t before = free_pages();
	int file = memfd_create("pinned", MFD_HUGETLB);
	char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	struct pvflush_pin request;

	require(memory != MAP_FAILED);
	request = pin(memory, SIZE);
	require(!ftruncate(file, HUGE_PAGE) && free_pages() == before - PAGES);
	/* This pin fails at its second page, and must release the first. */
	require(is_refused(request_for(memory, SIZE), EFAULT) && references() == PAGES);
	unpin(request);
	require(free_pages() == before - 1);
}

static void test_timing(void)
{
	struct pvflush_pin_timing timing = { (uintptr_t)map_pages(SIZE, HUGE_PAGE), SIZE, 0, 0, 0 };
	int64_t before;

	require(ioctl(device, PVFLUSH_TIME_PINS, &timing) && errno == EINVAL);
	references();
	before = read_field("/proc/vmstat", "nr_foll_pin_acquired");
	timing.pages_per_call = 700;
	require(!ioctl(device, PVFLUSH_TIME_PINS, &timing) && !references());
	require(read_field("/proc/vmstat", "nr_foll_pin_acquired") - before >=
		(int64_t)(SIZE / SMALL_PAGE));
}

static bool is_movable(const char *memory)
{
	uint64_t first = strtoull(getenv("MOVABLE_PFN") ?: "", NULL, 10);

	require(first);
	return physical_address(memory) / SMALL_PAGE >= first;
}

/* Maps a page of ZONE_MOVABLE, and grows the pool beyond that zone, to give migration a target. */
static char *map_movable(void)
{
	char *memory;

	write_number(POOL_SIZE, 1);
	memory = memset(map_pages(HUGE_PAGE, HUGE_PAGE), 1, HUGE_PAGE);
	require(is_movable(memory));
	write_number(POOL_SIZE, MOVABLE_ZONE_PAGES + 1);
	return memory;
}

static void test_movable_migrates(void)
{
	char *memory = map_movable();
	struct pvflush_pin request = pin(memory, HUGE_PAGE);

	require_extents(memory, request);
	require(!is_movable(memory) && memory[HUGE_PAGE - 1] == 1);
	unpin(request);
}

static void test_movable_refused(void)
{
	require(is_refused(request_for(map_movable(), HUGE_PAGE), EOPNOTSUPP));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "bad-requests", test_bad_requests },
		{ "close", test_close },
		{ "exit", test_exit },
		{ "fork", test_fork },
		{ "gigantic", test_gigantic },
		{ "huge", test_huge },
		{ "limit", test_limit },
		{ "movable-migrates", test_movable_migrates },
		{ "movable-refused", test_movable_refused },
		{ "privilege", test_privilege },
		{ "timing", test_timing },
		{ "truncate", test_truncate },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		device = open(PVFLUSH_DEVICE, O_RDWR);
		require(device >= 0);
		cases[i].run();
		require(!references() && !charged());
		return 0;
	}
	return 2;
}
