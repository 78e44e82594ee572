/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What differs between the machines that the lab can emulate: the AMD one (amd.c) and the Intel one
 * (intel.c). Two processes use a model. The pvflush whose guest is to run in the lab puts
 * "pvflush lab OPTIONS --" before its VMM's command line, and that second pvflush boots the lab.
 */
#ifndef CLI_LAB_MODEL_H
#define CLI_LAB_MODEL_H

#include "cli/lab/options.h"
#include "cli/vm/launch/launcher.h"

struct lab_model {
	/* Runs a guest on this model's CPU without KVM. It is what "--vmm emulator" stands for. */
	const struct launcher *emulator;
	/* Whether the model's emulator is installed, or will be fetched when it is needed. */
	bool (*is_available)(void);
	/* Refuses a guest that cannot run in the lab, or on the model's emulator if it needs no KVM. */
	int (*check_guest)(const struct lab_options *options, const struct machine *guest,
			   struct error *error);

	/*
	 * Adds the options of "pvflush lab" through which the guest's VMM reaches its files. Returns
	 * the bytes of the lab's memory that those files take.
	 */
	uint64_t (*pass_files)(const struct machine *guest, const struct boot *boot,
			       struct strings *argv);
	/* Fetches the lab's emulator into the cache, if the lab needs one from there. */
	int (*fetch_emulator)(const struct lab_options *options, struct error *error);

	/*
	 * For "pvflush lab": gives @lab its launcher and its KVM, and starts @job's command with the
	 * words that must come before the user's @program.
	 */
	int (*prepare)(const struct lab_options *options, struct machine *lab, struct job *job,
		       const char *program, struct error *error);
};

#endif
