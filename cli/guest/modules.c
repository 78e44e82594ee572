// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/modules.h"

#include <archive.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/error.h"
#include "shared/abi/plan.h"

/* Unpacked here, because an emulated guest is far slower at it. */
static int add_unpacked(struct cpio *cpio, const char *path, const char *source,
			struct error *error)
{
	struct archive *reader = checked(archive_read_new());
	char *data = NULL;
	size_t size = 0;
	FILE *unpacked = checked(open_memstream(&data, &size));
	struct archive_entry *entry;
	la_ssize_t count = -1;
	char block[65536];
	int failed;

	archive_read_support_filter_all(reader);
	archive_read_support_format_raw(reader);
	if (!archive_read_open_filename(reader, source, sizeof(block)) &&
	    !archive_read_next_header(reader, &entry))
		while ((count = archive_read_data(reader, block, sizeof(block))) > 0)
			fwrite(block, 1, (size_t)count, unpacked);
	fclose(unpacked);

	failed = count < 0 ? error_set(error, "cannot read %s: %s", source,
				       archive_error_string(reader)) :
			     cpio_add_data(cpio, path, data, size, error);
	archive_read_free(reader);
	free(data);
	return failed;
}

static int add_module(struct cpio *cpio, struct kmod_module *module, const char *parameters,
		      struct strings *load_list, struct error *error)
{
	char *path = format_text(GUEST_HOME "/%s.ko", kmod_module_get_name(module));
	const char *source = kmod_module_get_path(module);
	struct kmod_list *needed, *item;
	int failed = 0;

	if (!source || cpio_has(cpio, path)) {
		free(path);
		return 0;
	}

	needed = kmod_module_get_dependencies(module);
	for (item = needed; item && !failed; item = kmod_list_next(needed, item)) {
		struct kmod_module *dependency = kmod_module_get_module(item);

		failed = add_module(cpio, dependency, "", load_list, error);
		kmod_module_unref(dependency);
	}
	kmod_module_unref_list(needed);

	failed = failed ?: add_unpacked(cpio, path, source, error);
	strings_append(load_list, path, parameters);
	free(path);
	return failed;
}

static int add_request(struct cpio *cpio, struct kmod_ctx *index, const char *request,
		       struct strings *load_list, struct error *error)
{
	size_t name_length = strcspn(request, " ");
	char *name = checked(strndup(request, name_length));
	struct kmod_list *matches = NULL;
	int failed;

	if (kmod_module_new_from_lookup(index, name, &matches) < 0 || !matches) {
		failed = error_set(error, "there is no module '%s' in %s", name,
				   kmod_get_dirname(index));
	} else {
		struct kmod_module *module = kmod_module_get_module(matches);

		failed = add_module(cpio, module, request + name_length, load_list, error);
		kmod_module_unref(module);
	}
	kmod_module_unref_list(matches);
	free(name);
	return failed;
}

int modules_add(struct cpio *cpio, const char *directory, const struct strings *requests,
		struct strings *load_list, struct error *error)
{
	/* The host's modprobe.d says nothing about a guest. */
	struct kmod_ctx *index = checked(kmod_new(directory, (const char *[]){ NULL }));
	int failed = 0;

	for (size_t i = 0; !failed && i < requests->count; i++)
		failed = add_request(cpio, index, requests->items[i], load_list, error);
	kmod_unref(index);
	return failed;
}
