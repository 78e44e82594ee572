// SPDX-License-Identifier: GPL-2.0-only
/* Sizes, CPU lists, and the layout of RAM. */
#include <criterion/criterion.h>

#include "shared/lib/cpulist.h"
#include "shared/lib/error.h"
#include "shared/lib/vm_config.h"
#include "vmm/base/layout.h"
#include "vmm/base/memory.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static struct error error;

Test(size, is_taken_as_people_type_it)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = {
		{ "4G", 4 * GIB },	    { "4g", 4 * GIB },
		{ "4GiB", 4 * GIB },	    { "4gb", 4 * GIB },
		{ "4Gi", 4 * GIB },	    { "\t4096Mi\r\n", 4 * GIB },
		{ "4 GiB", 4 * GIB },	    { "4096M", 4 * GIB },
		{ "4096", 4 * GIB },	    { "4194304K", 4 * GIB },
		{ "4294967296B", 4 * GIB }, { "1.5G", 1536 * MIB },
		{ ".5T", 512 * GIB },	    { "010", 10 * MIB },
		{ "0.1G", 107374182 },	    { "0.99999999999999999999999K", 1023 },
	};
	uint64_t bytes;

	for (size_t i = 0; i < COUNT(cases); i++) {
		cr_assert_eq(size_parse(cases[i].text, &bytes, &error), 0, "%s", error.message);
		cr_expect_eq(bytes, cases[i].bytes, "%s", cases[i].text);
	}
}

Test(size, nonsense_is_refused_and_quoted)
{
	static const char *const cases[] = {
		"",	 "G",	  ".",	      "-1G",
		"0",	 "0.0G",  "1,5G",     "4X",
		"4GiBs", "4Bi",	  "4iB",      "0x10",
		"1e3",	 "1.2.3", "8388608T", "99999999999999999999999",
	};
	uint64_t bytes;

	for (size_t i = 0; i < COUNT(cases); i++) {
		cr_expect_eq(size_parse(cases[i], &bytes, &error), -1, "%s", cases[i]);
		cr_expect_not_null(strstr(error.message, cases[i]));
	}
}

Test(size, is_printed_exactly)
{
	struct size_text whole = size_format(4 * GIB), part = size_format(1536 * MIB);

	cr_expect_str_eq(whole.text, "4 GiB");
	cr_expect_str_eq(part.text, "1536 MiB");
}

Test(cpulist, keeps_its_order)
{
	static const uint32_t expected[] = { 8, 0, 1, 2, 8 };
	static struct cpulist list;

	cr_assert_eq(cpulist_parse(&list, "8,0-2, 8", 8, &error), 0);
	cr_expect_eq(list.count, COUNT(expected));
	cr_expect_arr_eq(list.ids, expected, sizeof(expected));
	cr_expect_eq(cpulist_parse(&list, "0-4095", 5000, &error), 0);
}

Test(cpulist, is_taken_as_people_type_it)
{
	static const char *const cases[] = { "0,1,2,", ",0,,1-2", "0 1 2", " 0 - 2 ", "0-2\r\n" };
	static const uint32_t expected[] = { 0, 1, 2 };
	static struct cpulist list;

	for (size_t i = 0; i < COUNT(cases); i++) {
		cr_assert_eq(cpulist_parse(&list, cases[i], 8, &error), 0, "%s", error.message);
		cr_expect_eq(list.count, COUNT(expected), "%s", cases[i]);
		cr_expect_arr_eq(list.ids, expected, sizeof(expected), "%s", cases[i]);
	}
}

Test(cpulist, nonsense_is_refused)
{
	static const char *const cases[] = {
		"", ",", "1;2", "1-", "-1", "2-1", "1x", "5001", "0-4096", "0-4095,0", "4294967296",
	};
	static struct cpulist list;

	for (size_t i = 0; i < COUNT(cases); i++)
		cr_expect_eq(cpulist_parse(&list, cases[i], 5000, &error), -1, "%s", cases[i]);
}

Test(memory, all_that_is_asked_for_lies_around_the_hole)
{
	static const uint64_t sizes[] = { MIB, 3 * GIB, 3 * GIB + 4 * KIB, 4 * GIB, 1024 * GIB };
	struct memory memory;

	for (size_t i = 0; i < COUNT(sizes); i++) {
		struct memory_config config = { sizes[i], LAYOUT_HOLE_END, LAYOUT_HOLE_START, 0 };

		cr_assert_eq(memory_plan(&memory, &config, &error), 0);
		cr_expect_eq(memory.region_count, sizes[i] > 3 * GIB ? 2 : 1);
		cr_expect_leq(memory.regions[0].size, LAYOUT_HOLE_START);
		cr_expect_eq(memory.regions[0].size + memory.regions[1].size, sizes[i]);
	}
}

Test(memory, is_aligned_for_huge_pages_and_checked_at_its_edges)
{
	struct memory_config config = { 6 * MIB, 2048 * GIB, 4 * MIB, 0 };
	struct memory memory;

	cr_assert_eq(memory_plan(&memory, &config, &error), 0);
	cr_assert_eq(memory_map(&memory, false, &error), 0);
	cr_expect_eq((uintptr_t)memory.regions[0].host % (2 * MIB), 0);
	cr_expect_eq(memory_at(&memory, 2048 * GIB, 2 * MIB), memory.regions[0].host + 4 * MIB);
	cr_expect_null(memory_at(&memory, 2048 * GIB, 2 * MIB + 1));
	cr_expect_null(memory_at(&memory, 2048 * GIB - 1, 1));
	cr_expect_null(memory_at(&memory, 4 * MIB - 1, 2));
	cr_expect_null(memory_at(&memory, 1, UINT64_MAX));
	cr_expect_null(memory_at(&memory, UINT64_MAX, 2));
}
