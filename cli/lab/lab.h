/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lab is an emulated machine, in which Debian's kernel runs the real kvm_amd or kvm_intel. It
 * is a guest like any other, whose command is a program of the host.
 */
#ifndef CLI_LAB_LAB_H
#define CLI_LAB_LAB_H

#include "cli/vm/launch/launcher.h"

/* Whether the machine's launcher has to run in the lab. The second says so, once. */
bool lab_is_needed(const struct machine *machine);
int lab_decide(const struct machine *machine, bool *use_lab, struct error *error);

/* Whether the machine will run on the lab's KVM, be it that we are in the lab already. */
bool lab_will_host(const struct machine *machine);

/*
 * Changes @argv, which runs @machine, into a command that does so in the lab. The disks stay
 * locked against other writers until we exit.
 */
int lab_wrap(const struct machine *machine, const struct boot *boot, struct strings *argv,
	     struct error *error);

/* Adds the options of "pvflush lab" that stand for @settings. */
void lab_add_settings(const struct lab_settings *settings, struct strings *argv);

#endif
