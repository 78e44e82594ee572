/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that say when the lab is used, and which machine it emulates. */
#ifndef CLI_LAB_OPTIONS_H
#define CLI_LAB_OPTIONS_H

#include "shared/lib/options.h"

enum lab_use {
	LAB_AUTO,
	LAB_ALWAYS,
	LAB_NEVER
};

enum lab_cpu {
	LAB_CPU_AMD,
	LAB_CPU_INTEL
};

enum lab_npt {
	LAB_NPT_ON,
	LAB_NPT_OFF
};

/* A zeroed one has the defaults. */
struct lab_options {
	enum lab_use use;
	enum lab_cpu cpu;
	enum lab_npt npt;
	uint32_t cpus;
	uint32_t threads; /* if over 1, the lab has this many CPUs, each on a thread of its own */
};

extern const struct option_row lab_option_rows[];

/* An entry for OPTION_GROUPS(). */
/* clang-format off */
#define LAB_OPTION_GROUP(options) \
	{ "The lab, which emulates a host with hardware KVM:", lab_option_rows, options, NULL }
/* clang-format on */

/* Refuses options that contradict each other. */
int lab_options_check(const struct lab_options *options, struct error *error);

/* Adds the arguments from which another pvflush reads @options back, apart from their use. */
void lab_options_format(const struct lab_options *options, struct strings *argv);

#endif
