/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_DOMAIN_DISKS_H
#define CLI_DOMAIN_DISKS_H

#include "cli/domain/document.h"

/* Adds the domain's raw disks to @disks, as for --disk, and names the rest. An exit status. */
int domain_read_disks(struct document *document, struct strings *disks);

#endif
