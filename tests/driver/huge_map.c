// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: huge-map reserve|use|fresh|burst|fault|hold PAGES[G] [SHELL-COMMAND]
 *
 * Maps 2 MiB pages, or with G 1 GiB pages, and runs the command while they are mapped. "reserve"
 * leaves them untouched. "use" fills them first and checks them afterwards, and so does "fault",
 * without a reservation. "burst" is "use", but frees them all before the kernel's work item runs.
 * "fresh" is "use", but first checks that none of an earlier filling is left.
 * "hold" fills private pages and does not look again, so the command may poison them.
 */
#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_SHIFT     21
#define GIGANTIC_SHIFT 30
#define WORDS_PER_STEP (4096 / sizeof(uint64_t))

static uint64_t pattern(size_t word)
{
	return (word + 1) * 0x9e3779b97f4a7c15;
}

/* The work item is bound to the CPU that frees the pages, and yields to a real-time task. */
static void keep_work_item_waiting(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		err(1, "cannot take this CPU");
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2,
		     "usage: huge-map reserve|use|fresh|burst|fault|hold PAGES[G] [SHELL-COMMAND]");

	int shift = strchr(argv[2], 'G') ? GIGANTIC_SHIFT : HUGE_SHIFT;
	size_t size = strtoul(argv[2], NULL, 10) << shift;
	size_t used_words = strcmp(argv[1], "reserve") ? size / sizeof(uint64_t) : 0;
	bool fresh = !strcmp(argv[1], "fresh");
	bool hold = !strcmp(argv[1], "hold");
	int flags = (hold ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS | MAP_HUGETLB |
		    shift << MAP_HUGE_SHIFT | (strcmp(argv[1], "fault") ? 0 : MAP_NORESERVE);
	uint64_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (words == MAP_FAILED)
		err(1, "mmap");

	for (size_t word = 0; word < used_words; word += WORDS_PER_STEP) {
		if (fresh && words[word])
			errx(1, "byte %zu of a new mapping is not zero", word * sizeof(uint64_t));
		words[word] = pattern(word);
	}

	if (argc > 3 && system(argv[3]))
		errx(1, "failed: %s", argv[3]);

	for (size_t word = 0; !hold && word < used_words; word += WORDS_PER_STEP)
		if (words[word] != pattern(word) || words[word + 1])
			errx(1, "the contents at byte %zu have changed", word * sizeof(uint64_t));

	if (!strcmp(argv[1], "burst"))
		keep_work_item_waiting();
	if (munmap(words, size))
		err(1, "munmap");
	return 0;
}
