// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>

#include "shared/lib/size.h"
#include "shared/lib/vm_config.h"

static struct vm_config config;
static struct strings arguments;

/* Reads @arguments into @config, and returns the exit status. */
static int parse_arguments(void)
{
	const struct syntax syntax = {
		.groups = OPTION_GROUPS({ .rows = vm_boot_options, .base = &config },
					{ .rows = vm_options, .base = &config }),
	};
	struct error error;

	if (options_parse(&syntax, (int)arguments.count, arguments.items, &error))
		return error.status;
	return STATUS_OK;
}

static int parse(const char *option, const char *text)
{
	strings_free(&arguments);
	strings_append(&arguments, "test", option, text);
	return parse_arguments();
}

Test(values, times_take_the_units_of_timeout)
{
	const struct {
		const char *text;
		double seconds;
	} cases[] = { { "90", 90 },
		      { " 90s ", 90 },
		      { "1.5m", 90 },
		      { "2 H", 7200 },
		      { "1d", 86400 },
		      { "0", 0 },
		      { "2min", 120 },
		      { "90 Secs", 90 },
		      { "1 hour\n", 3600 },
		      { "1m30s", 90 },
		      { "1hr 30 minutes", 5400 },
		      { "2days", 172800 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		config.timeout = -1;
		cr_assert_eq(parse("--timeout", cases[i].text), STATUS_OK);
		cr_assert_float_eq(config.timeout, cases[i].seconds, 1e-9, "%s", cases[i].text);
	}
}

Test(values, malformed_and_overlong_times_are_refused)
{
	const char *cases[] = { "",	"s",	"-1",	"nan", "inf",	"1,5",	 "5ms",
				"1e30", "1h30", "1:30", "1 2", "1m-5s", "1month" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert_eq(parse("--timeout", cases[i]), STATUS_USAGE, "%s", cases[i]);
}

Test(values, counts_are_decimal_and_within_their_bounds)
{
	const char *refused[] = { "", "0", "4097", "-1", "2.5", "4x", "0x10", "4294967300" };

	cr_assert_eq(parse("--cpus", " 010\n"), STATUS_OK);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		cr_assert_eq(parse("--cpus", refused[i]), STATUS_USAGE, "%s", refused[i]);
	cr_assert_eq(config.vcpu_count, 10);
}

Test(values, disks_and_shares_take_any_spelling_of_read_only)
{
	const struct {
		const char *text, *path;
		bool read_only;
	} cases[] = {
		{ "x", "x", false },
		{ "x,rw", "x", false },
		{ "x,RW", "x", false },
		{ "x,", "x", false },
		{ "x,ro", "x", true },
		{ "x,RO", "x", true },
		{ "x, ro\n", "x", true },
		{ "x:ro", "x", true },
		{ "x,readonly", "x", true },
		{ "x,readonly=on", "x", true },
		{ "x,readonly=off", "x", false },
		{ "x,y", "x,y", false },
		{ "x,ro,rw", "x,ro", false },
		{ "ro", "ro", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (int share = 0; share < 2; share++) {
			const struct path_option *got = share ? config.shares : config.disks;

			config.disk_count = config.share_count = 0;
			cr_assert_eq(parse(share ? "--share" : "--disk", cases[i].text), STATUS_OK);
			cr_assert_str_eq(got->path, cases[i].path);
			cr_assert_eq(got->read_only, cases[i].read_only, "%s", cases[i].text);
		}
	}
	cr_assert_eq(parse("--disk", ",ro"), STATUS_USAGE);
	cr_assert_eq(parse("--disk", "/dev/null,format=raw,ro"), STATUS_USAGE);
}

Test(values, the_vmm_reads_back_what_pvflush_writes)
{
	static const struct vm_config sent = {
		.vcpu_count = 2,
		.memory = { .size = 3 * GIB, .huge_page_size = GIB },
		.engine = ENGINE_HELPER,
		.pin = { 3, { 5, 0, 5 } },
		.apic_ids = { 2, { 0, 300 } },
		.disks = { { "a,ro", false }, { "b,rw", true } },
		.disk_count = 2,
		.append = "--cpus=9 'x'",
		.channel = CHANNEL_VIRTIO,
	};

	strings_add(&arguments, "test");
	vm_config_format(&sent, &arguments);
	cr_assert_eq(parse_arguments(), STATUS_OK);

	cr_assert_eq(config.vcpu_count, 2);
	cr_assert_arr_eq(&config.memory, &sent.memory, sizeof(sent.memory));
	cr_assert_arr_eq(&config.pin, &sent.pin, sizeof(sent.pin));
	cr_assert_arr_eq(&config.apic_ids, &sent.apic_ids, sizeof(sent.apic_ids));
	cr_assert(config.engine == ENGINE_HELPER && config.channel == CHANNEL_VIRTIO);
	cr_assert_str_eq(config.append, sent.append);
	cr_assert_eq(config.disk_count, 2);
	for (size_t i = 0; i < 2; i++) {
		cr_assert_str_eq(config.disks[i].path, sent.disks[i].path);
		cr_assert_eq(config.disks[i].read_only, sent.disks[i].read_only);
	}
}
