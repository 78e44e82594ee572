// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/recorder.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/profile/interrupts.h"
#include "cli/profile/record.h"
#include "shared/lib/clock.h"
#include "shared/lib/file.h"

#define KERNEL_BTF    "/sys/kernel/btf/vmlinux"
#define FTRACE_SWITCH "/proc/sys/kernel/ftrace_enabled"
#define JIT_SWITCH    "/proc/sys/net/core/bpf_jit_enable"
#define SAMPLER	      "on_timer" /* the one program that counts no IPIs */
#define MAX_LINKS     4

/* Built in, so that the command is all that has to be copied to a machine. */
static const unsigned char program_image[] __attribute__((aligned(8))) = {
#include "cli/profile/senders.bpf.inc"
};

struct recorder {
	struct bpf_object *object;
	struct bpf_link *links[MAX_LINKS];
	size_t link_count;
	volatile struct record_state *state;
	bool by_tracepoints;
	struct huge_pages huge_pages;

	/* The values at recorder_start(). */
	struct interrupts interrupts;
	uint64_t misses;
	double time;
};

static int print_warning(enum libbpf_print_level level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int print_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

/* Names the common obstacles at once. libbpf would take a while, and print a page of guesses. */
static int check_kernel(bool *has_tracepoints, struct error *error)
{
	static const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing,
			       ARRAY_SIZE(nothing), NULL);
	struct btf *types;

	if (fd == -EPERM)
		return error_set(error, "no permission to trace the kernel; run this as root, "
					"and outside any container");
	if (fd < 0)
		return error_errno(error, "this kernel cannot trace with BPF (CONFIG_BPF_EVENTS)");
	close(fd);
	/* The kernel's interpreter cannot run bpf_loop(). */
	if (first_line_is(JIT_SWITCH, "0"))
		return error_set(error, "the BPF compiler is off, and the profile needs it: "
					"\"sysctl net.core.bpf_jit_enable=1\"");

	types = btf__parse_raw(KERNEL_BTF);
	if (!types)
		return error_errno(error, "cannot read " KERNEL_BTF
					  ", which takes sysfs and CONFIG_DEBUG_INFO_BTF");
	*has_tracepoints =
		btf__find_by_name_kind(types, "btf_trace_ipi_send_cpu", BTF_KIND_TYPEDEF) > 0;
	btf__free(types);
	/* Attaching to functions would succeed, and count nothing. */
	if (!*has_tracepoints && first_line_is(FTRACE_SWITCH, "0"))
		return error_set(error, "this kernel has no IPI tracepoints, so it needs "
					"\"sysctl kernel.ftrace_enabled=1\"");
	return 0;
}

static int map_fd(const struct recorder *recorder, const char *name)
{
	return bpf_object__find_map_fd_by_name(recorder->object, name);
}

static int explain_load_failure(struct error *error)
{
	if (errno == ENOMEM)
		return error_errno(error, "cannot make the profile's table; lower --entries");
	return error_errno(
		error, "cannot load the BPF program, which needs Linux 6.1 with "
		       "CONFIG_BPF_JIT and CONFIG_KALLSYMS_ALL, and no lockdown=confidentiality");
}

static int load(struct recorder *recorder, uint32_t entries, struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pvflush");
	int cpus = libbpf_num_possible_cpus();
	struct bpf_program *program;
	struct timespec tick;
	void *state;

	if (cpus < 0)
		return error_errno(error, "cannot count the CPUs");
	recorder->object = bpf_object__open_mem(program_image, sizeof(program_image), &options);
	if (!recorder->object)
		return error_errno(error, "cannot open the BPF program");

	bpf_map__set_max_entries(bpf_object__find_map_by_name(recorder->object, "counts"), entries);
	bpf_object__for_each_program(program, recorder->object)
	{
		bool is_tracepoint = bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT;

		if (strcmp(bpf_program__name(program), SAMPLER) != 0)
			bpf_program__set_autoload(program,
						  is_tracepoint == recorder->by_tracepoints);
	}
	if (bpf_object__load(recorder->object))
		return explain_load_failure(error);

	state = mmap(NULL, sizeof(*recorder->state), PROT_READ | PROT_WRITE, MAP_SHARED,
		     map_fd(recorder, ".bss"), 0);
	if (state == MAP_FAILED)
		return error_errno(error, "cannot map the BPF program's state");
	recorder->state = state;
	recorder->state->possible_cpus = (uint32_t)cpus;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	recorder->state->tick_ns = (uint64_t)tick.tv_nsec;
	return 0;
}

static int attach(struct recorder *recorder, struct error *error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, recorder->object)
	{
		struct bpf_link *link;

		if (!bpf_program__autoload(program))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return error_errno(error, "cannot attach to %s",
					   bpf_program__section_name(program));
		recorder->links[recorder->link_count++] = link;
	}
	return 0;
}

struct recorder *recorder_open(uint32_t entries, struct error *error)
{
	struct recorder *recorder = checked(calloc(1, sizeof(*recorder)));

	libbpf_set_print(print_warning);
	if (!check_kernel(&recorder->by_tracepoints, error) && !load(recorder, entries, error) &&
	    !attach(recorder, error))
		return recorder;
	recorder_close(recorder);
	return NULL;
}

/* The kernel skips a BPF program that an interrupt would re-enter, and counts the skips. */
static uint64_t count_misses(const struct recorder *recorder)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, recorder->object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    strcmp(bpf_program__name(program), SAMPLER) != 0 &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}

int recorder_start(struct recorder *recorder, struct error *error)
{
	recorder->misses = count_misses(recorder);
	huge_pages_count(&recorder->huge_pages, true);
	/* The IPI rows come last in the file, so counting starts, and stops, just after a read. */
	if (interrupts_read(&recorder->interrupts, INTERRUPTS_FILE, error))
		return -1;
	recorder->state->counting = true;
	recorder->time = clock_seconds();
	return 0;
}

void recorder_poll(struct recorder *recorder)
{
	huge_pages_count(&recorder->huge_pages, false);
}

static char *name_of(const struct recorder *recorder, uint64_t address)
{
	char name[RECORD_SYMBOL_SIZE];

	if (address == RECORD_RESCHEDULE)
		return format_text(FUNCTION_RESCHEDULE);
	if (address == RECORD_WAKE_UP)
		return format_text(FUNCTION_WAKE_UP);
	if (bpf_map_lookup_elem(map_fd(recorder, "symbols"), &address, name))
		return format_text("(unknown)");
	return format_text("%.*s", (int)sizeof(name), name);
}

static void name_frames(const struct recorder *recorder, const __u64 *frames, size_t most,
			struct strings *stack)
{
	for (size_t i = 0; i < most && frames[i]; i++) {
		char *name = name_of(recorder, frames[i]);

		strings_add(stack, name);
		free(name);
	}
}

static void read_senders(const struct recorder *recorder, struct recording *recording)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(recorder->object, "counts");
	uint32_t entries = bpf_map__max_entries(map);
	struct record_origin origin, *previous = NULL;
	struct record_counts counts;

	recording->senders = checked(calloc(entries, sizeof(*recording->senders)));
	while (recording->count < entries &&
	       !bpf_map_get_next_key(bpf_map__fd(map), previous, &origin)) {
		struct sender *sender = &recording->senders[recording->count];

		previous = &origin;
		if (bpf_map_lookup_elem(bpf_map__fd(map), &origin, &counts) || !counts.ipis)
			continue;
		*sender = (struct sender){
			.function = name_of(recorder, origin.function),
			.process = format_text("%.*s", (int)sizeof(origin.process), origin.process),
			.pid = counts.pid,
			.ipis = counts.ipis,
			.woke_idle = counts.woke_idle,
			.repeated = counts.repeated,
		};
		name_frames(recorder, origin.frames, RECORD_FRAMES, &sender->stack);
		recording->count++;
	}
}

static void read_zeroing(const struct recorder *recorder, struct huge_pages *pages)
{
	struct record_stack key, *previous = NULL;
	int map = map_fd(recorder, "zeroing");
	uint64_t nanoseconds;

	while (!bpf_map_get_next_key(map, previous, &key) &&
	       !bpf_map_lookup_elem(map, &key, &nanoseconds)) {
		struct strings stack = { 0 };

		name_frames(recorder, key.frames, RECORD_ZEROING_FRAMES, &stack);
		huge_pages_add_zeroing(pages, &stack, (double)nanoseconds / 1e9);
		strings_free(&stack);
		previous = &key;
	}
}

int recorder_stop(struct recorder *recorder, struct recording *recording, struct error *error)
{
	struct interrupts now;
	int failed = interrupts_read(&now, INTERRUPTS_FILE, error);

	recorder->state->counting = false;
	if (failed)
		return -1;

	*recording = (struct recording){
		.seconds = clock_seconds() - recorder->time,
		.without_room = recorder->state->without_room,
		.nested = count_misses(recorder) - recorder->misses,
		.unidentified = recorder->state->unidentified,
		.by_tracepoints = recorder->by_tracepoints,
	};
	recorder_poll(recorder);
	recording->huge_pages = recorder->huge_pages;
	read_zeroing(recorder, &recording->huge_pages);
	recording->interrupts = interrupts_rise(&recorder->interrupts, &now, recording->seconds,
						&recording->interrupts_doubt);
	if (!recorder->by_tracepoints && first_line_is(FTRACE_SWITCH, "0"))
		recording->machine_change =
			format_text("kernel.ftrace_enabled was cleared, which stops the counting");
	read_senders(recorder, recording);
	return 0;
}

void recorder_close(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->link_count; i++)
		bpf_link__destroy(recorder->links[i]);
	if (recorder->state)
		munmap((void *)recorder->state, sizeof(*recorder->state));
	bpf_object__close(recorder->object);
	free(recorder);
}

void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		free(recording->senders[i].function);
		free(recording->senders[i].process);
		strings_free(&recording->senders[i].stack);
	}
	free(recording->senders);
	free(recording->interrupts_doubt);
	free(recording->machine_change);
}
