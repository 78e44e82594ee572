// SPDX-License-Identifier: GPL-2.0-only
/* What changes a fingerprint and what does not, and what becomes of damaged images. */
#include <criterion/criterion.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fingerprint/sample.h"
#include "tools/fingerprint/fingerprint.h"

#define LIST "subject helper_* # subject_unlisted\n!subject_unlisted"

/* The output, or "error: " and the message. It frees @sample. */
static char *describe_with(const char *list, struct sample sample)
{
	struct strings names = { 0 };
	struct error error;
	struct text output;
	int failed = fingerprint_parse_list(list, &names, &error);

	text_open(&output);
	failed = failed ?:
			  fingerprint_print(&(struct kernel_file){ NULL, sample.bytes, sample.size },
					    1, &names, false, output.stream, &error);
	if (failed)
		fprintf(output.stream, "error: %s", error.message);
	strings_free(&names);
	free(sample.bytes);
	return text_close(&output);
}

/* It frees @sample. @pattern is for text_matches(). */
static void assert_output(const char *list, struct sample sample, const char *pattern)
{
	char *output = describe_with(list, sample);

	cr_assert(text_matches(output, pattern), "'%s' does not match '%s'", output, pattern);
	free(output);
}

static bool same_fingerprint(struct recipe first, struct recipe second)
{
	char *a = describe_with(LIST, sample_vmlinux(first));
	char *b = describe_with(LIST, sample_vmlinux(second));
	const char *line_a = strstr(a, "\nfingerprint "), *line_b = strstr(b, "\nfingerprint ");
	bool same;

	cr_assert(line_a && line_b, "%s\n%s", a, b);
	same = !strncmp(line_a, line_b, strcspn(line_a + 1, "\n") + 1);
	free(a);
	free(b);
	return same;
}

#define keeps_fingerprint(...) \
	same_fingerprint((struct recipe){ 0 }, (struct recipe){ __VA_ARGS__ })
#define usual_vmlinux() sample_vmlinux((struct recipe){ 0 })

/* If this changes, so has every fingerprint in reviewed.list, and every id that users have kept. */
static const char usual_output[] = "banner Linux version 1.2.3 #1\n"
				   "build-id " SAMPLE_BUILD_ID "\n"
				   "fingerprint dd0838d4ccbf9e9f\n"
				   "function helper_function add4578ac78a\n"
				   "function subject 624512505058\n";

Test(fingerprint, is_the_same_with_every_build_of_the_program)
{
	assert_output(LIST, usual_vmlinux(), usual_output);
}

Test(fingerprint, ignores_addresses_padding_and_unlisted_functions)
{
	cr_assert(keeps_fingerprint(.shift = 37));
	cr_assert(keeps_fingerprint(.padding = 3));
	cr_assert(keeps_fingerprint(.padding = 200));
	cr_assert(keeps_fingerprint(.unlisted_constant = 1));
}

Test(fingerprint, ignores_a_listed_name_that_the_kernel_lacks)
{
	assert_output(LIST " added_later", usual_vmlinux(), usual_output);
}

Test(fingerprint, changes_with_a_constant_or_a_member)
{
	cr_assert_not(keeps_fingerprint(.constant = 1));
	cr_assert_not(keeps_fingerprint(.member = 8));
	cr_assert_not(keeps_fingerprint(.variable_member = 8));
}

Test(fingerprint, changes_with_what_an_address_points_at)
{
	cr_assert_not(keeps_fingerprint(.other_callee = true));
	cr_assert_not(keeps_fingerprint(.other_variable = true));
	cr_assert_not(keeps_fingerprint(.other_loop_start = true));
}

Test(fingerprint, changes_with_code_outside_the_function_body)
{
	cr_assert_not(keeps_fingerprint(.cold_constant = 1));
	cr_assert_not(keeps_fingerprint(.other_key = true));
	cr_assert_not(keeps_fingerprint(.feature = 1));
	cr_assert_not(keeps_fingerprint(.replacement_constant = 1));
}

Test(fingerprint, changes_when_a_function_is_inlined)
{
	cr_assert_not(keeps_fingerprint(.helper_is_inlined = true));
}

Test(kallsyms, every_layout_is_read)
{
	/* The alternatives of 6.1 have another size, which shows in the fingerprint. */
	const struct recipe old = { .layout = LIKE_6_1 };

	cr_assert(keeps_fingerprint(.layout = LIKE_6_18));
	cr_assert(keeps_fingerprint(.layout = LIKE_7_3));
	cr_assert(same_fingerprint(old, (struct recipe){ .layout = LIKE_6_1_0, .shift = 37 }));
	cr_assert_not(same_fingerprint(old, (struct recipe){ .layout = LIKE_6_1, .feature = 1 }));
}

static struct sample usual_bzimage(const char *compression)
{
	struct sample vmlinux = usual_vmlinux(), bzimage = sample_bzimage(vmlinux, compression);

	free(vmlinux.bytes);
	return bzimage;
}

Test(image, a_bzimage_reads_as_its_vmlinux_with_every_compression)
{
	static const char *const compressions[] = { "gzip", "bzip2", "lzma", "xz", "lz4", "zstd" };

	for (size_t i = 0; i < ARRAY_SIZE(compressions); i++)
		assert_output(LIST, usual_bzimage(compressions[i]), usual_output);
}

/* Replaces the first byte of the last occurrence of @text, which includes its NUL. */
static struct sample spoil(struct sample sample, const char *text)
{
	uint8_t *place = sample.bytes + sample.size - strlen(text) - 1;

	while (memcmp(place, text, strlen(text) + 1) != 0)
		place--;
	*place = '?';
	return sample;
}

Test(image, an_error_names_what_is_missing)
{
	struct sample arm = usual_vmlinux();

	((Elf64_Ehdr *)arm.bytes)->e_machine = EM_AARCH64;
	assert_output(LIST, arm, "error: it is not for x86-64");
	assert_output(LIST, sample_copy("text", 4), "error: it is neither a bzImage nor a vmlinux");
	assert_output(LIST, spoil(usual_vmlinux(), "GNU"), "error: it has no build id");
	assert_output(LIST, spoil(usual_vmlinux(), ".text"), "error: it holds no kernel's code*");
	assert_output(LIST, spoil(usual_vmlinux(), "7"), "error: it has no kallsyms tables*");
	assert_output("unknown", usual_vmlinux(), "error: it has none of the listed functions");
}

Test(image, a_wrong_unpacked_size_is_refused)
{
	static const struct {
		size_t byte;
		const char *message;
	} cases[] = {
		{ 0, "error: its compressed code is damaged*" },
		{ 3, "error: it claims to unpack to * bytes; the limit is 1024 MiB" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct sample bzimage = usual_bzimage("zstd");

		bzimage.bytes[bzimage.size - sizeof(uint32_t) + cases[i].byte] ^= 0x80;
		assert_output(LIST, bzimage, cases[i].message);
	}
}

Test(image, every_truncation_is_refused)
{
	struct sample samples[] = { usual_vmlinux(), usual_bzimage("xz") };

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		for (size_t size = 1; size < samples[i].size; size++)
			assert_output(LIST, sample_copy(samples[i].bytes, size),
				      "error: *@(truncated|no whole ELF header|is neither)*");
		free(samples[i].bytes);
	}
}

/* The sanitizers watch over every byte's damage. Some of it must be noticed, and some harmless. */
static void damage_each_byte(struct sample whole)
{
	size_t refused = 0;

	for (size_t i = 0; i < whole.size; i++) {
		struct sample damaged = sample_copy(whole.bytes, whole.size);
		char *output;

		damaged.bytes[i] ^= i % 3 ? 0xff : 0x10;
		output = describe_with(LIST, damaged);
		cr_assert(text_matches(output, "@(error: ?*|*fingerprint *)"), "%s", output);
		refused += text_matches(output, "error: *");
		free(output);
	}
	cr_assert(refused > 0 && refused < whole.size);
	free(whole.bytes);
}

Test(image, no_damaged_byte_causes_a_crash)
{
	damage_each_byte(sample_vmlinux((struct recipe){ .layout = LIKE_6_1 }));
	damage_each_byte(sample_vmlinux((struct recipe){ .layout = LIKE_7_3 }));
	damage_each_byte(usual_bzimage("zstd"));
}

Test(list, may_have_windows_line_ends)
{
	assert_output("# comment\r\n\r\n\tsubject\r\nhelper_*\r\n", usual_vmlinux(), usual_output);
}

Test(list, must_hold_names)
{
	assert_output("subject, helper", usual_vmlinux(),
		      "error: 'subject,' is no function's name");
	assert_output("# nothing", usual_vmlinux(), "error: it names no function");
}
