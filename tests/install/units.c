// SPDX-License-Identifier: GPL-2.0-only
/* The compiled-in list of faulty kernels, and what "pvflush check" makes of such a kernel. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "cli/check/text.h"
#include "shared/lib/kernel_version.h"
#include "shared/lib/strings.h"

static bool is_faulty(unsigned int major, unsigned int minor, unsigned int point)
{
	return kernel_version_hvo_fault((struct kernel_version){ major, minor, point });
}

/* The findings of a guest that has the hypercall, and a driver that was not asked for HVO. */
static json_t *findings(const char *hvo, const char *fault)
{
	return json_pack("{s:s, s:s?, s:{s:{s:s, s:s}}}", "hvo", hvo, "hvo_fault", fault, "driver",
			 "features", "flush", "on", "hvo", "on");
}

Test(faulty, a_row_holds_from_its_first_point_release_to_its_last)
{
	cr_expect(!is_faulty(6, 12, 113) && is_faulty(6, 12, 114));
	cr_expect(is_faulty(6, 12, 120) && !is_faulty(6, 12, 121));
	cr_expect(is_faulty(7, 3, 4) && !is_faulty(7, 3, 5));
	cr_expect(!is_faulty(6, 1, 117) && !is_faulty(0, 0, 0));
}

Test(faulty, the_probe_fails_only_while_broken_hvo_is_on)
{
	json_t *sound = findings("on", NULL);
	json_t *on = findings("on", "a fault"), *off = findings("off", "a fault");
	struct error error;

	cr_expect_eq(findings_judge_driver(sound, &error), 0);
	cr_expect_eq(findings_judge_driver(off, &error), 0);
	cr_expect_neq(findings_judge_driver(on, &error), 0);
	json_decref(sound);
	json_decref(on);
	json_decref(off);
}

Test(faulty, check_warns_only_while_broken_hvo_is_on, .init = cr_redirect_stderr)
{
	json_t *all[] = { findings("on", NULL), findings("off", "one"), findings("on", "two") };
	char text[512] = "";

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		findings_warn_of_broken_hvo(all[i]);
		json_decref(all[i]);
	}
	fclose(stderr);
	cr_assert_gt(fread(text, 1, sizeof(text) - 1, cr_get_redirected_stderr()), 0);
	cr_expect(strstr(text, "broken in this kernel: two"));
	cr_expect_eq(strchr(text, '\n'), strrchr(text, '\n'), "more than one warning: %s", text);
}
