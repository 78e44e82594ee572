// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>

#include "vmm/flush/host.h"

static uint32_t spare(uint32_t avic_ids, uint32_t vcpu_count, uint32_t highest_apic_id)
{
	struct flush_host host = { .max_vcpus = 1024, .avic_ids = avic_ids };

	return host_spare_vcpus(&host, vcpu_count, highest_apic_id);
}

Test(host, without_avic_only_kvms_limit_counts)
{
	cr_expect_eq(spare(0, 300, 299), 724);
	cr_expect_eq(spare(0, 1024, 1023), 0);
}

Test(host, helpers_stay_within_avics_ids)
{
	cr_expect_eq(spare(512, 256, 255), 256);
	cr_expect_eq(spare(512, 257, 256), 255);
	cr_expect_eq(spare(512, 512, 511), 0);
	cr_expect_eq(spare(255, 128, 127), 127);
	cr_expect_eq(spare(512, 3, 511), 509, "the gaps between sparse ids are free");
}

Test(host, avic_sets_no_limit_for_a_guest_whose_own_ids_exceed_it)
{
	cr_expect_eq(spare(512, 513, 512), 511);
	cr_expect_eq(spare(255, 3, 255), 1021);
}
