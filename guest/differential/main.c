// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: pvflush-random-hugetlb SEED STEPS
 *
 * Does seeded random hugetlb operations, and prints each with its result and every counter. Two
 * guests that behave alike print the same. It is for a new, throw-away guest with 16 GiB and
 *
 *   numa=fake=2 hugetlb_free_vmemmap=on hugepagesz=1G hugepages=2 hugepagesz=2M hugepages=16
 */
#include <err.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/differential/operations.h"

/* Present if the test module of that name is loaded. */
#define AUDIT "/proc/vmemmap_audit"

#define COUNTERS                                                         \
	"{" POOLS "*/*_hugepages,"                                       \
	"/sys/devices/system/node/node*/hugepages/*/*_hugepages," CGROUP \
	"hugetlb.2MB.{current,rsvd.current,events}}"

static glob_t counters;
static long steps_left;

static void set(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		err(1, "%s", path);
}

static void prepare_guest(void)
{
	cpu_set_t first_cpu;

	/* It fails where cgroups are mounted already, so this is no machine in use. */
	if (mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL))
		err(1, "cannot mount /sys/fs/cgroup; run this only in a new guest");
	set("/sys/fs/cgroup/cgroup.subtree_control", "+hugetlb +cpuset");
	if (mkdir(CGROUP, 0700))
		err(1, CGROUP);
	set(CGROUP "cgroup.procs", "0");

	if (mkdir(LIMITED_MOUNT, 0700) ||
	    mount("none", LIMITED_MOUNT, "hugetlbfs", 0, "size=80M,min_size=8M"))
		err(1, LIMITED_MOUNT);

	/* Surplus pages come from the node of the CPU. */
	CPU_ZERO(&first_cpu);
	CPU_SET(0, &first_cpu);
	if (sched_setaffinity(0, sizeof(first_cpu), &first_cpu))
		err(1, "sched_setaffinity");
}

static void print_lines(const char *path, const char *having)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strstr(line, having))
			continue;
		for (char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n"))
			printf(" %s", word);
	}
	fclose(file);
}

static void end_step(void)
{
	printf(" |");
	if (!access(AUDIT, F_OK))
		print_lines(AUDIT, "optimized");
	print_lines("/proc/meminfo", "HugePages_");
	print_lines("/proc/meminfo", "Hugetlb");
	for (size_t i = 0; i < counters.gl_pathc; i++)
		print_lines(counters.gl_pathv[i], "");
	printf("\n");
	steps_left--;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: pvflush-random-hugetlb SEED STEPS");

	prepare_guest();
	if (glob(COUNTERS, GLOB_BRACE, NULL, &counters))
		errx(1, "cannot list the counters");

	srand48(strtol(argv[1], NULL, 10));
	steps_left = strtol(argv[2], NULL, 10);
	do_gigantic_operations(end_step);
	while (steps_left > 0) {
		do_random_operation();
		end_step();
	}
	globfree(&counters);
	return 0;
}
