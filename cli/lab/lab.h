/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lab is an emulated machine in which Debian's kernel runs the real kvm_amd or kvm_intel. It
 * stands in for a host with hardware KVM. This part decides whether a guest needs the lab, and
 * describes the outcome as a struct vm_host, so that no other part asks which lab there is.
 */
#ifndef CLI_LAB_LAB_H
#define CLI_LAB_LAB_H

#include "cli/lab/options.h"
#include "cli/vm/machine.h"

/*
 * Decides where @machine runs: on this machine's KVM, in a lab, or on an emulator without KVM. Call
 * it once the machine has its launcher. It fills the machine's host, which borrows @options, and
 * replaces launcher_emulator with the emulator of the CPU that @options name.
 *
 * It fails only for options that contradict each other. The host's check() refuses what the lab
 * cannot run. Its wrap() locks the machine's disks against other VMs until this process exits.
 */
int lab_choose_host(const struct lab_options *options, struct machine *machine,
		    struct error *error);

/* The options from which lab_choose_host() chose the host of @machine. */
const struct lab_options *lab_options_of(const struct machine *machine);

/* Whether the emulator that @options call for is installed, or will be fetched when it is needed. */
bool lab_is_available(const struct lab_options *options);

/*
 * Adds those of the lab's options that bear on the times of @machine, whose host has been chosen.
 * Defaults are left out, so that results stay comparable with those from before an option existed.
 */
void lab_format_conditions(const struct machine *machine, struct strings *argv);

/* For "pvflush lab": completes @lab, and starts @job's command with what must precede @program. */
int lab_prepare(const struct lab_options *options, struct machine *lab, struct job *job,
		const char *program, struct error *error);

#endif
