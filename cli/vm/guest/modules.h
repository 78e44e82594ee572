/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest's modules, from a @directory that depmod has indexed. A request is "NAME [PARAMETER...]",
 * where the name may be an alias.
 */
#ifndef CLI_VM_GUEST_MODULES_H
#define CLI_VM_GUEST_MODULES_H

#include "cli/vm/guest/cpio.h"
#include "shared/lib/strings.h"

/* Whether the module @name can be loaded, or is built in. */
bool modules_have(const char *directory, const char *name);

/* Returns the parameters of @request if it names our driver, which is in no directory; otherwise NULL. */
const char *modules_driver_parameters(const char *request);

/* Prints the parameters of the built-in modules among @requests, for the kernel's command line. */
void modules_print_builtin_parameters(const char *directory, const struct strings *requests,
				      FILE *command_line);

/*
 * Adds the modules of requests @first up to @end, with their hard and soft dependencies, and lists
 * them in @load_list in the form of PLAN_MODULES. Each is added once, with the parameters of all
 * requests that name it.
 */
int modules_add(struct cpio *cpio, const char *directory, const struct strings *requests,
		size_t first, size_t end, struct strings *load_list, struct error *error);

/* Adds the module @source, which may be compressed, as @path. */
int modules_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error);

/* For modprobe: the contents of an index or a module, by a file name that a guest has sent. */
char *modules_read(const char *directory, const char *file_name, size_t *size, struct error *error);

#endif
