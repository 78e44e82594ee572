// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/switches.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest/bench/knob.h"
#include "shared/lib/file.h"
#include "shared/lib/kernel_version.h"
#include "shared/lib/strings.h"

/* HVO is restored last, because with enable_hvo=1 the driver changes it along with batch. */
static const char *const patterns[] = {
	DRIVER_PARAMETERS "*",
	"/sys/kernel/mm/hugepages/hugepages-*/nr_overcommit_hugepages",
	SCHEDSTATS_SWITCH,
	HVO_SWITCH,
};

static struct strings saved_paths, saved_values;

void switches_save(void)
{
	glob_t found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		glob(patterns[i], i ? GLOB_APPEND : 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *value = read_first_line(found.gl_pathv[i]);

		if (value) {
			strings_add(&saved_paths, found.gl_pathv[i]);
			strings_add(&saved_values, value);
		}
		free(value);
	}
	globfree(&found);
}

/* NULL if there was no such switch, as when the driver is not loaded. */
static const char *saved_value(const char *path)
{
	for (size_t i = 0; i < saved_paths.count; i++)
		if (!strcmp(saved_paths.items[i], path))
			return saved_values.items[i];
	return NULL;
}

int switches_set_hvo(bool on, struct error *error)
{
	const char *fault = kernel_version_hvo_fault(kernel_version_running());

	if (on && fault)
		return error_set(error, "HVO stays off, because it is broken in this kernel: %s",
				 fault);
	return knob_set(HVO_SWITCH, on, error);
}

int switches_set_optional(const char *name, bool on, struct error *error)
{
	char *path = format_text(DRIVER_PARAMETERS "%s", name);
	int failed = saved_value(path) ? knob_set(path, on, error) : 0;

	free(path);
	return failed;
}

/* Gives the driver's parameter the value that the benchmark found if @keep, and otherwise @off. */
static int keep_or_turn_off(const char *path, bool keep, const char *off, struct error *error)
{
	const char *found = saved_value(path);

	return found ? knob_write(path, keep ? found : off, error) : 0;
}

static int set_driver_switches(enum mode mode, struct error *error)
{
	bool hypercall = mode == MODE_HYPERCALL || mode == MODE_PV;
	bool batch = mode_batches(mode);

	if (!hypercall && !batch && access(DRIVER_STATE, F_OK))
		return 0;
	if (knob_set(DRIVER_PARAMETERS "batch", batch, error) ||
	    knob_set(DRIVER_PARAMETERS "hypercall", hypercall, error) ||
	    switches_set_optional("zero_once", batch, error) ||
	    keep_or_turn_off(DRIVER_PARAMETERS "prezero", batch, "0", error))
		return -1;
	return keep_or_turn_off(DRIVER_PARAMETERS "spare", hypercall || batch, "none", error);
}

int switches_enter_mode(enum mode mode, const struct workload *workload, struct error *error)
{
	return set_driver_switches(mode, error) ?:
		       switches_set_hvo(workload_needs_hvo(workload, MODE_BIT(mode)), error);
}

bool driver_feature_is_on(const char *name)
{
	char *path = format_text(DRIVER_STATE "features/%s", name);
	bool is_on = first_line_is(path, "on");

	free(path);
	return is_on;
}

bool switches_try_hypercall(void)
{
	return !write_text(DRIVER_PARAMETERS "hypercall", "1") && driver_feature_is_on("flush");
}

static int check_value(const char *path, const char *wanted, struct error *error)
{
	char *value = read_first_line(path);
	int failed = 0;

	if (!value || strcmp(value, wanted) != 0)
		failed =
			error_set(error, "%s was %s, and is now %s", path, wanted, value ?: "gone");
	free(value);
	return failed;
}

int switches_restore(const char *pattern, struct error *error)
{
	struct error difference;
	int failed = 0;

	for (size_t i = 0; i < saved_paths.count; i++) {
		const char *path = saved_paths.items[i], *value = saved_values.items[i];

		if (fnmatch(pattern, path, 0) || !check_value(path, value, &difference))
			continue;
		write_text(path, value);
		if (check_value(path, value, &difference))
			failed = error_join(error, failed, &difference);
	}
	return failed;
}
