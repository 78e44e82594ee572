/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Links a kernel module in memory, so that its code can be read as a kernel's is. All its functions
 * end up in one section, .text. Each symbol that it imports gets an address of its own, with no bytes.
 */
#ifndef TOOLS_FINGERPRINT_MODULE_H
#define TOOLS_FINGERPRINT_MODULE_H

#include "tools/fingerprint/kallsyms.h"

/* @image is from image_parse_module(). Call kallsyms_free() even if this fails. */
int module_link(struct image *image, struct kallsyms *kallsyms, struct error *error);

/* The name that the kernel knows the module by, or NULL. It lies within @image. */
const char *module_name(const struct image *image);

#endif
