// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Pins a buffer of huge pages and prints where it lies in physical memory. It needs root and the
 * driver. From the top of the source tree, this compiles and runs it in a guest:
 *
 *	pvflush run --root / --append hugepages=8 -- sh -c \
 *		'cc -Ishared/abi -o /tmp/pin examples/pin.c && /tmp/pin'
 *
 * Where pvflush is installed, the header is in /usr/include/pvflush.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <pvflush_pin.h>

#define HUGE_PAGES 8
#define SIZE	   (HUGE_PAGES * (2UL << 20))

static int fail(const char *what)
{
	perror(what);
	return 1;
}

int main(void)
{
	struct pvflush_extent extents[HUGE_PAGES];
	void *buffer = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	struct pvflush_pin pin = {
		.address = (uintptr_t)buffer,
		.length = SIZE,
		.extents = (uintptr_t)extents,
		.max_extents = HUGE_PAGES,
		.flags = PVFLUSH_PIN_POPULATE,
	};
	int device;

	if (buffer == MAP_FAILED)
		return fail("cannot map huge pages");
	device = open(PVFLUSH_DEVICE, O_RDWR | O_CLOEXEC);
	if (device < 0)
		return fail(PVFLUSH_DEVICE);
	if (ioctl(device, PVFLUSH_PIN, &pin))
		return fail("cannot pin");

	for (unsigned int i = 0; i < pin.extent_count; i++)
		printf("%#llx %llu KiB\n", extents[i].address, extents[i].length / 1024);
	if (pin.result_flags & PVFLUSH_PIN_POPULATED)
		puts("backed by the host");

	/* Closing the device, or exiting, would release the pin too. */
	return ioctl(device, PVFLUSH_UNPIN, &pin.handle) ? fail("cannot unpin") : 0;
}
