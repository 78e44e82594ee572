/* SPDX-License-Identifier: GPL-2.0-only */
/* --domain: a user's libvirt domain as the description of a machine. */
#ifndef CLI_VM_DOMAIN_READ_H
#define CLI_VM_DOMAIN_READ_H

#include "cli/vm/machine.h"

struct domain {
	const char *file;
	bool gave_kernel; /* so the domain's own system can boot, even without an initrd */
	struct strings texts; /* the strings that the machine points to; the caller frees them */
};

/*
 * Fills in what the command line left open in @machine, and puts the domain's disks and kernel
 * options before those of the command line. A notice names each setting that cannot be honoured.
 */
int domain_read(struct domain *domain, struct machine *machine, struct error *error);

#endif
