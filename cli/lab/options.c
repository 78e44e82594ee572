// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/options.h"

#define LAB_MAX_CPUS 64

static const char *const lab_cpu_names[] = { "amd", "intel", NULL };
static const char *const lab_uses[] = { "auto", "always", "never", NULL };
static const char *const npt_states[] = { "on", "off", NULL };

const struct option_row lab_option_rows[] = {
	{ "lab", "auto|always|never", "When to use it (auto: without hardware KVM)",
	  OPTION_CHOICE(struct lab_options, use, lab_uses) },
	{ "lab-cpu", "amd|intel",
	  "The emulated CPU (amd). 'intel' is Bochs: slower, with PCID, IBT and a clock that counts instructions",
	  OPTION_CHOICE(struct lab_options, cpu, lab_cpu_names) },
	{ "lab-npt", "on|off", "NPT or EPT in the lab (on). Only 'off' exposes every lost flush",
	  OPTION_CHOICE(struct lab_options, npt, npt_states) },
	{ "lab-cpus", "N", "The lab's CPUs, which share one thread (1)",
	  OPTION_COUNT(struct lab_options, cpus, 1, LAB_MAX_CPUS) },
	{ "lab-threads", "N", "Give the lab N CPUs that run in parallel, on QEMU 10 or later (1)",
	  OPTION_COUNT(struct lab_options, threads, 1, LAB_MAX_CPUS) },
	{ 0 }
};

int lab_options_check(const struct lab_options *options, struct error *error)
{
	if (options->threads > 1 && options->cpus && options->cpus != options->threads)
		return error_usage(error, "--lab-threads %u gives the lab as many CPUs, not %u",
				   options->threads, options->cpus);
	return 0;
}

void lab_options_format(const struct lab_options *options, struct strings *argv)
{
	if (options->cpu == LAB_CPU_INTEL)
		strings_add(argv, "--lab-cpu=intel");
	if (options->npt == LAB_NPT_OFF)
		strings_add(argv, "--lab-npt=off");
	if (options->cpus)
		strings_addf(argv, "--lab-cpus=%u", options->cpus);
	if (options->threads)
		strings_addf(argv, "--lab-threads=%u", options->threads);
}
