/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_DOMAIN_DISKS_H
#define CLI_DOMAIN_DISKS_H

#include "cli/domain/document.h"
#include "shared/lib/vm_config.h"

/* Adds the domain's raw disks to @vm, and names the rest. */
int domain_read_disks(struct document *document, struct vm_config *vm, struct error *error);

#endif
