// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/workloads/operations.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <linux/perf_event.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/bench/knob.h"
#include "guest/bench/switches.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"

#define TRACEPOINT "events/signal/signal_generate/enable"
/* This module is small, is in every Debian kernel, and is hardly ever in use. */
#define MODULE "nls_cp737"
/* This function is seldom called, and every kernel allows a probe on it. */
#define PROBED_FUNCTION "__x64_sys_setdomainname"

#define MODULE_IS_COMPRESSED 4
#define PING_PONG_PAGES	     64

static int unavailable(struct error *error, const char *what)
{
	error_errno(error, "%s", what);
	return NOT_AVAILABLE;
}

static int map(struct operation_state *state, size_t size, int protection, int flags,
	       struct error *error)
{
	void *memory = mmap(NULL, size, protection, flags, state->fd, 0);

	if (memory == MAP_FAILED)
		return error_errno(error, "cannot map %zu bytes", size);
	state->memory = memory;
	state->size = size;
	return 0;
}

static void touch(volatile char *memory, size_t pages)
{
	for (size_t i = 0; i < pages; i++)
		memory[i * PAGE_4K]++;
}

static int read_switch(struct operation_state *state, const char *name, struct error *error)
{
	char value;

	if (state->fd < 0 || read(state->fd, &value, 1) != 1)
		return unavailable(error, name);
	state->variant = value != '0';
	return 0;
}

static int open_static_key(struct operation_state *state, struct error *error)
{
	state->fd = open(SCHEDSTATS_SWITCH, O_RDWR | O_CLOEXEC);
	return read_switch(state, SCHEDSTATS_SWITCH, error);
}

static int open_tracepoint(struct operation_state *state, struct error *error)
{
	int root = mount_privately("tracefs");

	if (root < 0)
		return unavailable(error, "tracefs");
	state->fd = openat(root, TRACEPOINT, O_RDWR | O_CLOEXEC);
	close(root);
	return read_switch(state, TRACEPOINT, error);
}

static int flip_and_back(struct operation_state *state, struct error *error)
{
	const char *first = state->variant ? "0" : "1", *second = state->variant ? "1" : "0";

	for (uint32_t i = 0; i < state->count; i++)
		if (pwrite(state->fd, first, 1, 0) != 1 || pwrite(state->fd, second, 1, 0) != 1)
			return error_errno(error, "cannot switch it");
	return 0;
}

static char *huge_range(const struct operation_state *state, uint32_t index)
{
	return state->memory + -(uintptr_t)state->memory % PAGE_2M + index * PAGE_2M;
}

/*
 * Each range is first touched while all but one small page is PROT_NONE, so that it cannot get a
 * huge page yet.
 */
static int map_small_pages(struct operation_state *state, struct error *error)
{
	if (map(state, (state->count + 1) * PAGE_2M, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, error))
		return -1;
	if (madvise(state->memory, 0, MADV_COLLAPSE))
		return unavailable(error, "MADV_COLLAPSE");

	for (uint32_t i = 0; i < state->count; i++) {
		char *range = huge_range(state, i);

		if (mprotect(range, PAGE_4K, PROT_READ | PROT_WRITE))
			return error_errno(error, "cannot open a page");
		touch(range, 1);
		if (mprotect(range, PAGE_2M, PROT_READ | PROT_WRITE))
			return error_errno(error, "cannot open a range");
	}
	return 0;
}

static int collapse(struct operation_state *state, struct error *error)
{
	for (uint32_t i = 0; i < state->count; i++)
		if (madvise(huge_range(state, i), PAGE_2M, MADV_COLLAPSE))
			return error_errno(error, "cannot collapse a range");
	return 0;
}

static int map_secret_memory(struct operation_state *state, struct error *error)
{
	size_t size = state->count * PAGE_4K;

	state->fd = (int)syscall(SYS_memfd_secret, 0);
	if (state->fd < 0)
		return unavailable(error, "secret memory, which may need secretmem.enable=1");
	if (ftruncate(state->fd, (off_t)size))
		return error_errno(error, "cannot size secret memory");
	return map(state, size, PROT_READ | PROT_WRITE, MAP_SHARED, error);
}

static int touch_pages(struct operation_state *state, struct error *error)
{
	(void)error;
	touch(state->memory, state->count);
	return 0;
}

static int open_module(struct operation_state *state, struct error *error)
{
	struct utsname system;
	char magic[SELFMAG], *path, *index, *line;

	uname(&system);
	path = format_text("/lib/modules/%s/modules.dep", system.release);
	index = read_file(path, NULL);
	free(path);
	line = index ? strstr(index, "kernel/fs/nls/" MODULE ".ko") : NULL;
	if (line) {
		path = format_text("/lib/modules/%s/%.*s", system.release, (int)strcspn(line, ":"),
				   line);
		state->fd = open(path, O_RDONLY | O_CLOEXEC);
		free(path);
	}
	free(index);

	errno = access("/sys/module/" MODULE, F_OK) ? ENOENT : EBUSY;
	if (errno == EBUSY || state->fd < 0 || pread(state->fd, magic, SELFMAG, 0) != SELFMAG)
		return unavailable(error, "the module " MODULE);
	state->variant = memcmp(magic, ELFMAG, SELFMAG) ? MODULE_IS_COMPRESSED : 0;
	return 0;
}

static int load_and_unload(struct operation_state *state, struct error *error)
{
	for (uint32_t i = 0; i < state->count; i++)
		if (syscall(SYS_finit_module, state->fd, "", state->variant) ||
		    syscall(SYS_delete_module, MODULE, 0))
			return error_errno(error, "cannot load and unload " MODULE);
	return 0;
}

static int find_kprobes(struct operation_state *state, struct error *error)
{
	state->variant = (int)knob_number("/sys/bus/event_source/devices/kprobe/type");
	return state->variant < 0 ? unavailable(error, "kprobe events") : 0;
}

/* The probe is a perf event, so it goes away with its descriptor. */
static int probe_and_remove(struct operation_state *state, struct error *error)
{
	struct perf_event_attr event = { .type = (uint32_t)state->variant,
					 .size = sizeof(event),
					 .kprobe_func = (uintptr_t)PROBED_FUNCTION };

	for (uint32_t i = 0; i < state->count; i++) {
		int fd = (int)syscall(SYS_perf_event_open, &event, -1, state->threads->caller_cpu,
				      -1, 0);

		if (fd < 0)
			return error_errno(error, "cannot probe " PROBED_FUNCTION);
		close(fd);
	}
	return 0;
}

/*
 * The kernel takes a namespace down later, in a worker. With room for only two, each new one has to
 * wait until the one before the last is gone. Returns an errno.
 */
static int pass_through_namespaces(uint32_t count)
{
	if (unshare(CLONE_NEWUSER) || write_text("/proc/sys/user/max_net_namespaces", "2"))
		return errno;
	for (uint32_t made = 0; made < count + 2;) {
		if (!unshare(CLONE_NEWNET))
			made++;
		else if (errno == ENOSPC)
			usleep(1000);
		else
			return errno;
	}
	return 0;
}

static int make_namespaces(struct operation_state *state, struct error *error)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(pass_through_namespaces(state->count));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return error_errno(error, "cannot run a process");
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? error_errno(error, "cannot make a network namespace") : 0;
}

static int map_two_halves(struct operation_state *state, struct error *error)
{
	if (map(state, 2 * PAGE_4K, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, error))
		return -1;
	touch(state->memory, 1);
	return 0;
}

static int move_page(struct operation_state *state, struct error *error)
{
	char *to = state->memory + PAGE_4K;

	if (mremap(state->memory, PAGE_4K, PAGE_4K, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		return error_errno(error, "cannot move a page");
	return 0;
}

static int unmap_and_map(struct operation_state *state, struct error *error)
{
	for (uint32_t i = 0; i < state->count; i++) {
		if (madvise(state->memory, PAGE_4K, MADV_DONTNEED))
			return error_errno(error, "cannot drop a page");
		touch(state->memory, 1);
	}
	return 0;
}

struct player {
	const struct operation_state *state;
	sem_t turn;
	struct player *other;
};

/* A player uses some pages in each turn, so that it shows if a sleep has emptied its TLB. */
static void *play(void *argument)
{
	struct player *player = argument;

	for (uint32_t i = 0; i < player->state->count; i++) {
		while (sem_wait(&player->turn))
			;
		touch(player->state->memory, PING_PONG_PAGES);
		sem_post(&player->other->turn);
	}
	return NULL;
}

static int find_partner(struct operation_state *state, struct error *error)
{
	const struct cpu_threads *threads = state->threads;

	state->variant = threads->caller_cpu;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &threads->cpus) && cpu != threads->caller_cpu)
			state->variant = cpu;
	return map(state, PING_PONG_PAGES * PAGE_4K, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, error);
}

static int ping_pong(struct operation_state *state, struct error *error)
{
	struct player players[2] = { { state, .other = &players[1] },
				     { state, .other = &players[0] } };
	pthread_t partner;

	sem_init(&players[0].turn, 0, 1);
	sem_init(&players[1].turn, 0, 0);
	if (thread_start_on(state->variant, &partner, play, &players[1], error))
		return -1;
	play(&players[0]);
	pthread_join(partner, NULL);
	return 0;
}

static const struct operation operations[] = {
	{ "static-key", 4, false, open_static_key, flip_and_back },
	{ "tracepoint", 1, false, open_tracepoint, flip_and_back },
	{ "collapse", 4, false, map_small_pages, collapse },
	{ "secret", 32, false, map_secret_memory, touch_pages },
	{ "module", 1, false, open_module, load_and_unload },
	{ "kprobe", 1, false, find_kprobes, probe_and_remove },
	{ "netns", 1, false, NULL, make_namespaces },
	/* Only once: a second mremap would find that the CPUs have left the process's mm. */
	{ "mremap", 0, true, map_two_halves, move_page },
	{ "ping-pong", 128, false, find_partner, ping_pong },
	{ "user-flush", 8, false, map_two_halves, unmap_and_map },
};

const struct operation *operation_find(const char *phase)
{
	const struct operation *operation = operations;

	while (strcmp(operation->phase, phase) != 0)
		operation++;
	return operation;
}
