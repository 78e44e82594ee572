// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: broadcast-work collapse|secret|remap-asleep|remap-spinning COUNT
 *
 * Work that makes the kernel interrupt other CPUs, COUNT times, and that checks its own results.
 * "collapse" makes transparent huge pages, and "secret" touches pages of secret memory. The remaps
 * replace a page that a thread on each other CPU reads, while those threads sleep or spin. They
 * print the number of stale reads and the number of TLB interrupts.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SMALL 4096UL
#define HUGE  (512 * SMALL)
/* Several ticks, after the first of which an idle CPU leaves its mm. */
#define SETTLE_MICROSECONDS 40000

static bool spinning;
static volatile unsigned int *probe;
static unsigned int rounds;
static atomic_uint published, answers, stale;
static pthread_barrier_t turn;

static void *map(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void collapse(unsigned int count)
{
	char *memory = map((count + 1) * HUGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	volatile char *range = memory + -(uintptr_t)memory % HUGE;

	for (; count; count--, range += HUGE) {
		if (mprotect((void *)range, SMALL, PROT_READ | PROT_WRITE))
			err(1, "mprotect");
		range[1] = 1;
		if (mprotect((void *)range, HUGE, PROT_READ | PROT_WRITE) ||
		    madvise((void *)range, HUGE, MADV_COLLAPSE))
			err(1, "collapse");
		if (range[1] != 1 || range[HUGE - 1])
			errx(1, "the contents have changed");
	}
}

static void use_secret_memory(unsigned int count)
{
	int fd = (int)syscall(SYS_memfd_secret, 0);
	volatile char *memory;

	if (fd < 0 || ftruncate(fd, (off_t)(count * SMALL)))
		err(1, "memfd_secret");
	memory = map(count * SMALL, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	for (unsigned int i = 0; i < count; i++)
		if (memory[i * SMALL]++)
			errx(1, "a new page is not empty");
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void *read_probe(void *cpu)
{
	move_to(*(int *)cpu);
	for (unsigned int round = 0; round <= rounds; round++) {
		if (!spinning)
			pthread_barrier_wait(&turn);
		while (published < round)
			;
		stale += *probe != round;
		answers++;
	}
	return NULL;
}

/* Sums the TLB line of /proc/interrupts. It must not allocate, as that could cause a flush. */
static unsigned long tlb_interrupts(void)
{
	static char text[1 << 16];
	int fd = open("/proc/interrupts", O_RDONLY);
	unsigned long sum = 0;
	size_t length = 0;
	char *next, *start = NULL;

	for (ssize_t got; (got = read(fd, text + length, sizeof(text) - 1 - length)) > 0;)
		length += (size_t)got;
	close(fd);
	text[length] = '\0';
	next = strstr(text, "TLB:");
	if (!next)
		errx(1, "/proc/interrupts has no line TLB");
	for (next += strlen("TLB:"); next != start;)
		sum += strtoul(start = next, &next, 10);
	return sum;
}

/* Odd rounds use mremap(), whose flush also wakes lazy CPUs. Even rounds flush only the page. */
static void replace_probe(unsigned int round, unsigned int *spare_pages)
{
	unsigned int *page = spare_pages + round * SMALL / sizeof(*page);

	*page = round;
	/* The name by which mishaps.ko knows the flushes that it is to drop. */
	prctl(PR_SET_NAME, "remapping");
	if (round % 2 ? mremap(page, SMALL, SMALL, MREMAP_MAYMOVE | MREMAP_FIXED, probe) != probe :
			madvise((void *)probe, SMALL, MADV_DONTNEED))
		err(1, "cannot replace the page");
	prctl(PR_SET_NAME, "broadcast-work");
	if (round % 2 == 0)
		*probe = round;
}

static void remap(void)
{
	static int cpus[CPU_SETSIZE];
	unsigned int readers = (unsigned int)sysconf(_SC_NPROCESSORS_ONLN) - 1;
	unsigned int *pages =
		map((rounds + 1) * SMALL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	unsigned long interrupts = 0;
	pthread_t thread;

	probe = pages;
	*probe = 0;
	move_to(0);
	pthread_barrier_init(&turn, NULL, readers + 1);
	for (unsigned int i = 1; i <= readers; i++) {
		cpus[i] = (int)i;
		if (pthread_create(&thread, NULL, read_probe, &cpus[i]))
			errx(1, "cannot start a thread");
	}

	for (unsigned int round = 0; round <= rounds; round++) {
		if (round) {
			interrupts -= tlb_interrupts();
			replace_probe(round, pages);
			interrupts += tlb_interrupts();
		}
		published = round;
		if (!spinning)
			pthread_barrier_wait(&turn);
		while (answers < (round + 1) * readers)
			usleep(1000);
		if (!spinning)
			usleep(SETTLE_MICROSECONDS);
	}
	printf("%u %lu\n", stale, interrupts);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: broadcast-work collapse|secret|remap-asleep|remap-spinning COUNT");

	rounds = (unsigned int)strtoul(argv[2], NULL, 10);
	spinning = !strcmp(argv[1], "remap-spinning");
	if (!strcmp(argv[1], "collapse"))
		collapse(rounds);
	else if (!strcmp(argv[1], "secret"))
		use_secret_memory(rounds);
	else
		remap();
	return 0;
}
