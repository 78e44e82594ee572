// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: pvflush-random-hugetlb SEED STEPS
 *
 * Does seeded random hugetlb operations, and prints each with its result and every counter. Two
 * guests that behave alike print the same. It is for a new, throw-away guest with 16 GiB and
 *
 *   numa=fake=2 hugetlb_free_vmemmap=on hugepagesz=1G hugepages=2 hugepagesz=2M hugepages=16
 */
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/differential/operations.h"
#include "shared/lib/file.h"

/* Present if vmemmap_audit.ko is loaded. */
#define AUDIT "/proc/vmemmap_audit"

#define COUNTERS                                                         \
	"{" POOLS "*/*_hugepages,"                                       \
	"/sys/devices/system/node/node*/hugepages/*/*_hugepages," CGROUP \
	"hugetlb.2MB.{current,rsvd.current,events}}"

static glob_t counters;
static long steps_left;

static int prepare_guest(struct error *error)
{
	cpu_set_t first_cpu;

	/*
	 * The mount fails where cgroups are mounted already, which keeps us off a machine in use.
	 */
	if (mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL))
		return error_errno(error,
				   "cannot mount /sys/fs/cgroup; run this only in a new guest");
	if (write_text("/sys/fs/cgroup/cgroup.subtree_control", "+hugetlb +cpuset") ||
	    mkdir(CGROUP, 0700) || write_text(CGROUP "cgroup.procs", "0"))
		return error_errno(error, "cannot join a cgroup with hugetlb and cpuset");
	if (mkdir(LIMITED_MOUNT, 0700) ||
	    mount("none", LIMITED_MOUNT, "hugetlbfs", 0, "size=80M,min_size=8M"))
		return error_errno(error, "cannot mount " LIMITED_MOUNT);

	/* Surplus pages come from the node of the CPU. */
	CPU_ZERO(&first_cpu);
	CPU_SET(0, &first_cpu);
	if (sched_setaffinity(0, sizeof(first_cpu), &first_cpu))
		return error_errno(error, "cannot stay on the first CPU");
	if (glob(COUNTERS, GLOB_BRACE, NULL, &counters))
		return error_set(error, "cannot list the counters");
	return 0;
}

/* Prints the words of each line that contains @having, without a newline. */
static int print_lines(const char *path, const char *having, struct error *error)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		return error_errno(error, "cannot read %s", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strstr(line, having))
			continue;
		for (char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n"))
			printf(" %s", word);
	}
	fclose(file);
	return 0;
}

/* Ends the line of an operation with the result of the audit, and every counter. */
static int end_step(struct error *error)
{
	bool failed;

	printf(" |");
	failed = (!access(AUDIT, F_OK) && print_lines(AUDIT, "optimized", error)) ||
		 print_lines("/proc/meminfo", "HugePages_", error) ||
		 print_lines("/proc/meminfo", "Hugetlb", error);
	for (size_t i = 0; !failed && i < counters.gl_pathc; i++)
		failed = print_lines(counters.gl_pathv[i], "", error);
	printf("\n");
	steps_left--;
	return failed ? -1 : 0;
}

int main(int argc, char **argv)
{
	struct error error;
	bool failed;

	if (argc != 3) {
		error_usage(&error, "usage: pvflush-random-hugetlb SEED STEPS");
		return error_report(&error);
	}
	srand48(strtol(argv[1], NULL, 10));
	steps_left = strtol(argv[2], NULL, 10);

	failed = prepare_guest(&error) || do_gigantic_operations(end_step, &error);
	while (!failed && steps_left > LARGE_RESIZE_STEPS)
		failed = do_random_operation(&error) || end_step(&error);
	failed = failed || do_large_resizes(end_step, &error);
	/* Not STATUS_FAILED, by which "pvflush run" says that the guest itself failed. */
	error.status = STATUS_FOUND_FAULT;
	return failed ? error_report(&error) : STATUS_OK;
}
