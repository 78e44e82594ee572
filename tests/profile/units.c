// SPDX-License-Identifier: GPL-2.0-only
/* The advice for made-up recordings, on kernels and VMMs that profile.test has no guest for. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/check/kernel.h"
#include "cli/profile/interrupts.h"
#include "cli/profile/summary.h"
#include "shared/lib/file.h"

#define PLAIN	"{}"
#define OLD_VMM "{\"hypercall_offered\": true}"
#define HYPERCALL \
	"\"hypercall_offered\": true, \"hypercall_cheap\": true, \"hypercall_serialises\": true"
#define OUR_VMM	      "{" HYPERCALL "}"
#define DRIVER(state) "{" HYPERCALL ", \"driver\": {\"features\": {" state "}}}"
#define SPARING(list) "{\"driver\": {\"parameters\": {\"spare\": \"" list "\"}}}"

static struct sender sender = {
	.process = "test", .pid = 1, .ipis = 1000, .woke_idle = 1000, .repeated = 990
};
static struct recording recording = {
	.senders = &sender, .count = 1, .seconds = 1, .interrupts = 1000, .by_tracepoints = true
};
static json_t *profile, *row;

static void summarise(char *function, const char *stack, const char *machine)
{
	json_t *kernel = json_loads(machine, 0, NULL);

	cr_assert(kernel);
	sender.function = function;
	strings_free(&sender.stack);
	strings_split(&sender.stack, stack, ",");
	json_decref(profile);
	profile = profile_summarise(&recording, kernel, false);
	row = json_array_get(json_object_get(profile, "causes"), 0);
	json_decref(kernel);
}

#define expect_advice(verdict, start)                                                   \
	do {                                                                            \
		cr_expect_str_eq(text_of(profile, "verdict"), verdict);                 \
		cr_expect(!strncmp(text_of(row, "advice"), start, strlen(start)), "%s", \
			  text_of(row, "advice"));                                      \
	} while (0)

Test(profile, hvo_is_promised_only_what_batching_can_do)
{
	summarise("do_kernel_range_flush", "vmemmap_remap_range,set_max_huge_pages", PLAIN);
	expect_advice("helps", "batch=1 (load the driver)");
	summarise("do_kernel_range_flush", "vmemmap_remap_range", "{\"support\": \"unsupported\"}");
	expect_advice("needs hypercall", "nothing here: the driver has no hooks");
	summarise("do_kernel_range_flush", "vmemmap_remap_range,hugetlb_no_page", PLAIN);
	expect_advice("needs hypercall", "nothing here");
	summarise("do_flush_tlb_all", "__hugetlb_vmemmap_optimize_folios", OUR_VMM);
	expect_advice("helps", "hypercall=1");
	summarise("flush_this_cpu [pvflush]", "vmemmap_release [pvflush]",
		  DRIVER("\"hvo\": \"on\", \"flush\": \"on\""));
	expect_advice("beyond help", "nothing more: batch=1 and hypercall=1 are already on");
}

Test(profile, a_flush_that_is_alone_in_its_system_call_takes_a_hypercall)
{
	sender.repeated = 0;
	summarise("do_kernel_range_flush", "vmemmap_remap_range,set_max_huge_pages", PLAIN);
	expect_advice("needs hypercall", "nothing here");
	sender.repeated = 200;
	summarise("do_kernel_range_flush", "vmemmap_remap_range,set_max_huge_pages", PLAIN);
	expect_advice("helps", "batch=1");
	cr_expect_eq(number_of(row, "avoidable"), 200);
	cr_expect_eq(number_of(row, "avoidable_with_hypercall"), 800);
	summarise("do_kernel_range_flush", "vmemmap_remap_range,set_max_huge_pages", OUR_VMM);
	expect_advice("helps", "hypercall=1");
}

Test(profile, hvo_is_not_advised_where_it_is_broken)
{
	summarise("do_kernel_range_flush", "vmemmap_remap_range,set_max_huge_pages",
		  "{" HYPERCALL ", \"support\": \"faulty\", \"hvo_fault\": \"it corrupts\"}");
	expect_advice("beyond help", "nothing: HVO is broken in this kernel; turn it off");
	cr_expect(json_is_null(json_object_get(row, "switch")));
	summarise("flush_tlb_func", "", "{\"support\": \"faulty\"}");
	expect_advice("beyond help",
		      "nothing here: spare=mm is off, as a kernel whose HVO is broken");
}

Test(profile, batching_is_credited_with_all_of_hvos_text_patching)
{
	sender.repeated = 0;
	summarise("do_sync_core", "text_poke_bp_batch,hugetlb_vmemmap_optimize_folios", PLAIN);
	expect_advice("helps", "batch=1");
	cr_expect_eq(number_of(row, "avoidable"), 1000);
}

Test(profile, a_small_gain_that_is_mostly_batching_needs_no_hypercall)
{
	recording.interrupts = sender.ipis = 51;
	sender.repeated = 42;
	summarise("do_kernel_range_flush", "vmemmap_remap_range", PLAIN);
	expect_advice("helps", "batch=1");
}

Test(profile, advice_keeps_what_is_spared_already)
{
	summarise("flush_tlb_func", "", SPARING("kernel,walk"));
	cr_expect_str_eq(text_of(row, "switch"), "spare=kernel,walk,mm");
	summarise("flush_tlb_func", "", SPARING("none"));
	cr_expect_str_eq(text_of(row, "switch"), "spare=mm");
}

#define HYPERCALL_OFF "\"driver\": {\"parameters\": {\"hypercall\": 0}}"

Test(profile, advice_that_needs_the_hypercall_turns_its_switch_back_on)
{
	summarise("do_flush_tlb_all", "", "{" HYPERCALL ", " HYPERCALL_OFF "}");
	expect_advice("helps", "hypercall=1 spare=auto,kernel lets");
	summarise("do_sync_core", "", "{" HYPERCALL ", " HYPERCALL_OFF "}");
	cr_expect_str_eq(text_of(row, "switch"), "hypercall=1 spare=auto,text");
	summarise("do_flush_tlb_all", "", "{\"hyperv_usable\": true, " HYPERCALL_OFF "}");
	cr_expect_str_eq(text_of(row, "switch"), "hypercall=1 hyperv=1 spare=auto,kernel");
	summarise("do_flush_tlb_all", "__hugetlb_vmemmap_optimize_folios",
		  "{" HYPERCALL ", " HYPERCALL_OFF "}");
	cr_expect_str_eq(text_of(row, "switch"), "hypercall=1");
	summarise("do_flush_tlb_all", "vmemmap_remap_range", "{" HYPERCALL_OFF "}");
	cr_expect_str_eq(text_of(row, "switch"), "batch=1");
	summarise("flush_tlb_func", "", "{" HYPERCALL ", " HYPERCALL_OFF "}");
	cr_expect_str_eq(text_of(row, "switch"), "spare=auto,mm");
}

Test(profile, advice_allows_for_the_vmm_and_the_kernel)
{
	summarise("do_flush_tlb_all", "", OLD_VMM);
	expect_advice("beyond help", "nothing here: this VMM's hypercall is no cheaper");
	summarise("do_sync_core", "", OLD_VMM);
	expect_advice("needs hypercall", "nothing here: spare=text takes pvflush's own VMM, from");
	summarise("flush_tlb_func", "", "{\"support\": \"unchecked\"}");
	expect_advice("beyond help",
		      "nothing here: spare=mm is off, as this kernel's code has not");
	summarise("do_sync_core", "hugetlb_vmemmap_optimize_folios",
		  "{\"support\": \"unchecked\"}");
	cr_expect(strstr(text_of(row, "advice"), "pvflush qualify"));
	summarise("do_flush_tlb_all", "__hugetlb_vmemmap_optimize_folios",
		  "{" HYPERCALL ", \"support\": \"qualified\"}");
	expect_advice("helps", "spare=auto,kernel");
	summarise("do_kernel_range_flush", "vmemmap_remap_range",
		  "{\"support\": \"needs-review\"}");
	expect_advice("needs hypercall", "nothing here: this kernel's code has not been reviewed");
}

Test(profile, a_short_recording_makes_no_rate_of_a_few_ipis)
{
	recording.seconds = 0.1;
	recording.interrupts = sender.ipis = 6;
	sender.woke_idle = 2;
	sender.repeated = 0;
	summarise("flush_tlb_func", "", PLAIN);
	expect_advice("beyond help", "nothing: running CPUs");
}

Test(profile, unplugging_memory_is_not_hvo)
{
	summarise("do_flush_tlb_all", "remove_pagetable,vmemmap_free", PLAIN);
	cr_expect_str_eq(text_of(row, "name"), "kernel flush");
}

Test(profile, sparing_needs_idle_targets_and_a_way_to_reach_them)
{
	summarise("do_flush_tlb_all", "", OUR_VMM);
	expect_advice("helps", "spare=auto,kernel");
	summarise("do_flush_tlb_all", "", DRIVER("\"flush\": \"on\", \"spare_kernel\": \"on\""));
	expect_advice("beyond help", "nothing more: spare=kernel is already on");
	summarise("do_sync_core", "", DRIVER("\"spare_text\": \"off: spare is auto, which\""));
	expect_advice("helps", "spare=auto,text lets");
	summarise("do_sync_core", "", DRIVER("\"spare_text\": \"off: a livepatch has it\""));
	expect_advice("beyond help", "nothing here: spare=text is off, as a livepatch");
	summarise("do_sync_core", "", "{\"driver\": {\"features\": {\"flush\": \"on\"}}}");
	expect_advice("needs hypercall", "nothing here: spare=text takes pvflush's own VMM");
	summarise("flush_tlb_func", "", PLAIN);
	expect_advice("helps", "spare=auto,mm");

	sender.woke_idle = 99;
	summarise("flush_tlb_func", "", PLAIN);
	expect_advice("beyond help", "nothing: running CPUs");
	sender.woke_idle = 0;
	summarise("do_flush_tlb_all", "", OUR_VMM);
	expect_advice("beyond help", "nothing: the targets were running");
}

Test(profile, the_share_is_neither_padded_nor_capped)
{
	recording.interrupts = 800;
	summarise("strange", "", PLAIN);
	cr_expect_eq(json_real_value(json_object_get(profile, "accounted")), 1.25);
	recording.interrupts = 4000;
	summarise("strange", "", PLAIN);
	cr_expect_eq(json_real_value(json_object_get(profile, "accounted")), 0.25);
	cr_expect_str_eq(text_of(profile, "verdict"), "unknown");
	recording.interrupts = recording.count = 0;
	summarise("", "", PLAIN);
	cr_expect(json_is_null(json_object_get(profile, "accounted")));
	cr_expect_str_eq(text_of(profile, "verdict"), "beyond help");
}

Test(profile, control_characters_and_invalid_bytes_in_a_name_are_escaped)
{
	static char *const names[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x98\x80", "caf\xc3\xa9 \xf0\x9f\x98\x80" },
		{ "cut\xe2\x82", "cut\\xe2\\x82" },
		{ "\xc2\x9b\x7f\t", "\\xc2\\x9b\\x7f\\x09" },
		{ "\xe2\x80\xa8\xc0\x80", "\\xe2\\x80\\xa8\\xc0\\x80" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const json_t *process;

		sender.process = names[i][0];
		summarise("flush_tlb_func", "", PLAIN);
		process = json_array_get(json_object_get(row, "processes"), 0);
		cr_expect_eq(number_of(process, "ipis"), 1000);
		cr_expect_str_eq(text_of(process, "name"), names[i][1]);
	}
}

static void read_interrupts(struct interrupts *interrupts, const char *text)
{
	char path[] = "/tmp/interrupts-XXXXXX";
	int fd = mkstemp(path);
	struct error error;

	cr_assert(fd >= 0 && !file_write_all(fd, text, strlen(text)));
	cr_expect(!interrupts_read(interrupts, path, &error));
	close(fd);
	unlink(path);
}

#define THREE_CPUS "      CPU0 CPU1 CPU2\n"
#define TWO_CPUS   "      CPU0 CPU2\n"

/* Over one second, from a fixed start to @text. */
static void expect_rise(const char *text, uint64_t rise, const char *doubt)
{
	static struct interrupts before, after;
	char *found;

	read_interrupts(&before, THREE_CPUS "  1:  5 5 5 IO-APIC CAL: 1\n"
					    " RES: 10 500 4294967295 Rescheduling interrupts\n"
					    " CAL: 20 500 0 Function call interrupts\n"
					    " TLB: 1 1 1 TLB shootdowns\n");
	read_interrupts(&after, text);
	cr_expect_eq(interrupts_rise(&before, &after, 1, &found), rise);
	cr_expect_str_eq(found ?: "", doubt);
	free(found);
}

Test(profile, a_counter_that_wraps_is_counted_and_one_that_goes_backwards_is_not)
{
	expect_rise(THREE_CPUS " RES: 11 500 1 R\n CAL: 24 500 8 F\n TLB: 5 5 9 T\n", 1 + 4 + 2 + 8,
		    "");
	expect_rise(THREE_CPUS " RES: 11 3 1 R\n CAL: 24 500 8 F\n", 1 + 4 + 2 + 8,
		    "the counters of CPU 1 went backwards");
}

Test(profile, a_cpu_that_goes_off_line_is_named_and_the_others_are_counted)
{
	expect_rise(TWO_CPUS " RES: 11 1 R\n CAL: 24 8 F\n", 1 + 4 + 2 + 8, "CPU 1 went off line");
}

Test(profile, rows_that_do_not_fit_the_heading_are_not_counted)
{
	static const char doubt[] = "a CPU went on or off line while the file was read";

	expect_rise(THREE_CPUS " RES: 11 1 R\n CAL: 24 8 F\n", 0, doubt);
	expect_rise(TWO_CPUS " RES: 11 500 1 R\n CAL: 24 500 8 F\n", 0, doubt);
}

#define UNDER_KVM "\"under_kvm\": true"

Test(profile, the_host_module_is_advised_only_under_a_kvm_that_lacks_it)
{
	summarise("do_flush_tlb_all", "", "{" UNDER_KVM "}");
	expect_advice("needs hypercall", "nothing here: spare=kernel takes the host module");
	summarise("do_flush_tlb_all", "", "{" UNDER_KVM ", \"hypercall_offered\": true}");
	expect_advice("needs hypercall", "nothing here: spare=kernel takes the host module");
	summarise("do_flush_tlb_all", "", PLAIN);
	expect_advice("needs hypercall", "nothing here: spare=kernel takes a VMM");
	summarise("do_sync_core", "",
		  "{" UNDER_KVM ", \"driver\": {\"features\": {\"host_module\": \"on\"}}}");
	expect_advice("helps", "spare=auto,text");
}

Test(profile, hyperv_is_advised_only_where_no_other_hypercall_is_on_offer)
{
	summarise("do_flush_tlb_all", "", "{\"hyperv_usable\": true}");
	expect_advice("helps", "hyperv=1 spare=auto,kernel");
	cr_expect(!strstr(text_of(profile, "answer"), "nested paging"));
	summarise("do_flush_tlb_all", "", "{\"hyperv_usable\": true, " UNDER_KVM "}");
	cr_expect(text_matches(text_of(profile, "answer"), "*hyperv=1*host module*nested paging*"));
	summarise("do_flush_tlb_all", "", "{\"hyperv_usable\": true, " HYPERCALL "}");
	expect_advice("helps", "spare=auto,kernel");
	summarise("do_sync_core", "", "{\"hyperv_usable\": true}");
	expect_advice("needs hypercall", "nothing here");
}

Test(profile, a_growing_pool_is_beyond_help_only_where_the_driver_has_no_hooks)
{
	recording.huge_pages = (struct huge_pages){ 1 << 30, 14 << 20, true, { 0.25, 0.5 } };
	summarise("rcu_exp_handler", "", PLAIN);
	cr_expect_str_eq(text_of(profile, "verdict"), "helps");
	cr_expect(text_matches(text_of(profile, "answer"), "*14.0 MiB*0.75 s*zero_once=1*"));
	cr_expect(!strstr(text_of(profile, "answer"), "beyond"));
	summarise("rcu_exp_handler", "", "{\"support\": \"unsupported\"}");
	cr_expect_str_eq(text_of(profile, "verdict"), "beyond help");
	summarise("rcu_exp_handler", "",
		  "{\"support\": \"faulty\", \"hvo_fault\": \"it corrupts\"}");
	cr_expect(!strstr(text_of(profile, "answer"), "enable_hvo"));
}
