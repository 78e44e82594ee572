// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: provoke running|sleeping|collapse|secret|huge ROUNDS NAME
 *        provoke programs
 *
 * Causes IPIs of one kind from CPU 0, under the process name NAME. Each round of "running" flushes
 * a thread that spins on CPU 1, and each of "sleeping" one that has gone to sleep there. "collapse"
 * makes a transparent huge page, and "secret" takes a page out of the kernel's direct map.
 * "huge" touches a page of the pool. "programs" prints how many BPF programs the kernel holds.
 */
#include <err.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE	  4096UL
#define HUGE_PAGE (512 * PAGE)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static sem_t wanted;
static atomic_int runs;

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void *partner(void *spins)
{
	move_to(1);
	while (spins || !sem_wait(&wanted))
		runs++;
	return NULL;
}

static char *map_touched(size_t size, int fd)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	start[size / 2] = 1;
	return start;
}

static void flush_running(void)
{
	while (!runs)
		;
	munmap(map_touched(PAGE, -1), PAGE);
}

/* Only a flush that frees a page table goes to an idle CPU. */
static void flush_sleeping(void)
{
	int before = runs;

	sem_post(&wanted);
	do
		usleep(2000);
	while (runs == before);
	munmap(map_touched(4 * HUGE_PAGE, -1), 4 * HUGE_PAGE);
}

static void collapse(void)
{
	char *start = map_touched(2 * HUGE_PAGE, -1);
	char *aligned = start + HUGE_PAGE - (size_t)start % HUGE_PAGE;

	aligned[0] = 1;
	if (madvise(aligned, HUGE_PAGE, MADV_COLLAPSE))
		err(1, "MADV_COLLAPSE");
	munmap(start, 2 * HUGE_PAGE);
}

static void touch_huge_page(void)
{
	char *page = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	page[0] = 1;
	munmap(page, HUGE_PAGE);
}

static void use_secret_page(void)
{
	int fd = (int)syscall(SYS_memfd_secret, 0);

	if (fd < 0 || ftruncate(fd, PAGE))
		err(1, "memfd_secret");
	munmap(map_touched(PAGE, fd), PAGE);
	close(fd);
}

static int count_programs(void)
{
	union bpf_attr request;
	int count = 0;

	memset(&request, 0, sizeof(request));
	for (; !syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request)); count++)
		request.start_id = request.next_id;
	return count;
}

typedef void round_function(void);

static round_function *choose_round(const char *kind)
{
	if (!strcmp(kind, "running"))
		return flush_running;
	if (!strcmp(kind, "sleeping"))
		return flush_sleeping;
	if (!strcmp(kind, "collapse"))
		return collapse;
	if (!strcmp(kind, "huge"))
		return touch_huge_page;
	return use_secret_page;
}

int main(int argc, char **argv)
{
	round_function *round;
	pthread_t thread;

	if (argc == 2 && !strcmp(argv[1], "programs"))
		return printf("%d\n", count_programs()) < 0;
	if (argc != 4)
		errx(2, "see the usage in provoke.c");

	round = choose_round(argv[1]);
	move_to(0);
	prctl(PR_SET_NAME, argv[3]);
	sem_init(&wanted, 0, 0);
	if (pthread_create(&thread, NULL, partner, round == flush_running ? &runs : NULL))
		errx(1, "no thread");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		round();
	return 0;
}
