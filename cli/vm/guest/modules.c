// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/modules.h"

#include <archive.h>
#include <fnmatch.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>

#include "shared/protocol/plan.h"

#define BLANKS	    " \t\n"
#define DRIVER_NAME "pvflush"

/* The list of configuration files is empty, because the host's modprobe.d does not apply to a guest. */
static struct kmod_ctx *open_index(const char *directory)
{
	return checked(kmod_new(directory, (const char *[]){ NULL }));
}

static const char *parameters_of(const char *request)
{
	request += strspn(request, BLANKS);
	return request + strcspn(request, BLANKS);
}

/* The first module that the request names, or NULL. A built-in module has no path. */
static struct kmod_module *look_up(struct kmod_ctx *index, const char *request)
{
	const char *start = request + strspn(request, BLANKS);
	char *name = checked(strndup(start, strcspn(start, BLANKS)));
	struct kmod_module *module = NULL;
	struct kmod_list *matches = NULL;

	if (kmod_module_new_from_lookup(index, name, &matches) >= 0 && matches)
		module = kmod_module_get_module(matches);
	kmod_module_unref_list(matches);
	free(name);
	return module;
}

bool modules_have(const char *directory, const char *name)
{
	struct kmod_ctx *index = open_index(directory);
	struct kmod_module *module = look_up(index, name);
	bool found = module;

	kmod_module_unref(module);
	kmod_unref(index);
	return found;
}

const char *modules_driver_parameters(const char *request)
{
	const char *name = request + strspn(request, BLANKS);
	const char *parameters = parameters_of(request);

	if (parameters - name != sizeof(DRIVER_NAME) - 1)
		return NULL;
	return strncmp(name, DRIVER_NAME, sizeof(DRIVER_NAME) - 1) ? NULL : parameters;
}

/* Puts "NAME." before each word. As in the kernel, double quotes keep a word together. */
static void print_with_prefix(const char *name, const char *parameters, FILE *stream)
{
	bool quoted = false;

	while (*(parameters += strspn(parameters, BLANKS))) {
		fprintf(stream, " %s.", name);
		for (; *parameters && (quoted || !strchr(BLANKS, *parameters)); parameters++) {
			quoted ^= *parameters == '"';
			fputc(*parameters, stream);
		}
	}
}

void modules_print_builtin_parameters(const char *directory, const struct strings *requests,
				      FILE *command_line)
{
	struct kmod_ctx *index = open_index(directory);

	for (size_t i = 0; i < requests->count; i++) {
		struct kmod_module *module = look_up(index, requests->items[i]);

		if (module && !kmod_module_get_path(module))
			print_with_prefix(kmod_module_get_name(module),
					  parameters_of(requests->items[i]), command_line);
		kmod_module_unref(module);
	}
	kmod_unref(index);
}

/* Modules are decompressed on the host, because an emulated guest is far slower at that. */
static char *read_unpacked(const char *path, size_t *size, struct error *error)
{
	struct archive *reader = checked(archive_read_new());
	char *data = NULL;
	FILE *unpacked = checked(open_memstream(&data, size));
	struct archive_entry *entry;
	la_ssize_t count = -1;
	char block[65536];
	int header = ARCHIVE_FATAL;

	archive_read_support_filter_all(reader);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);
	if (!archive_read_open_filename(reader, path, sizeof(block)))
		header = archive_read_next_header(reader, &entry);
	while (!header && (count = archive_read_data(reader, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)count, unpacked);
	fclose(unpacked);

	if (count < 0 && header != ARCHIVE_EOF) {
		error_set(error, "cannot read %s: %s", path, archive_error_string(reader));
		free(data);
		data = NULL;
	}
	archive_read_free(reader);
	return data;
}

int modules_add_file(struct cpio *cpio, const char *path, const char *source, struct error *error)
{
	size_t size;
	char *data = read_unpacked(source, &size, error);
	int failed = data ? cpio_add_data(cpio, path, data, size, error) : -1;

	free(data);
	return failed;
}

static void list_module(struct kmod_ctx *index, const struct kmod_module *module, const char *path,
			const struct strings *requests, struct strings *load_list)
{
	struct text parameters;
	FILE *stream = text_open(&parameters);
	bool requested = false;
	char *text;

	for (size_t i = 0; i < requests->count; i++) {
		struct kmod_module *named = look_up(index, requests->items[i]);

		if (named && !strcmp(kmod_module_get_name(named), kmod_module_get_name(module))) {
			fputs(parameters_of(requests->items[i]), stream);
			requested = true;
		}
		kmod_module_unref(named);
	}
	text = text_close(&parameters);
	strings_append(load_list, path, text, requested ? "yes" : "");
	free(text);
}

/* This is static because libkmod passes no context to note_in_order(). */
static struct strings load_order;

static void note_in_order(struct kmod_module *module, bool install, const char *options)
{
	(void)install;
	(void)options;
	if (kmod_module_get_path(module))
		strings_add(&load_order, kmod_module_get_path(module));
}

static int add_module(struct cpio *cpio, struct kmod_ctx *index, const char *source,
		      const struct strings *requests, struct strings *load_list,
		      struct error *error)
{
	struct kmod_module *module;
	int failed = 0;
	char *path;

	if (kmod_module_new_from_path(index, source, &module))
		return error_set(error, "cannot find %s", source);

	path = format_text(GUEST_HOME "/%s.ko", kmod_module_get_name(module));
	if (!cpio_has(cpio, path)) {
		failed = modules_add_file(cpio, path, source, error);
		list_module(index, module, path, requests, load_list);
	}
	kmod_module_unref(module);
	free(path);
	return failed;
}

int modules_add(struct cpio *cpio, const char *directory, const struct strings *requests,
		size_t first, size_t end, struct strings *load_list, struct error *error)
{
	/* A dry run loads nothing on the host. It only reports what modprobe would load, in order. */
	const unsigned int flags = KMOD_PROBE_DRY_RUN | KMOD_PROBE_IGNORE_LOADED;
	struct kmod_ctx *index = open_index(directory);
	int failed = 0;

	for (size_t i = first; !failed && i < end; i++) {
		const char *request = requests->items[i];
		struct kmod_module *module = look_up(index, request);

		if (!module ||
		    kmod_module_probe_insert_module(module, flags, NULL, NULL, NULL, note_in_order))
			failed = error_set(error, "there is no module '%.*s' in %s",
					   (int)(parameters_of(request) - request), request,
					   directory);
		kmod_module_unref(module);
	}
	for (size_t i = 0; !failed && i < load_order.count; i++)
		failed = add_module(cpio, index, load_order.items[i], requests, load_list, error);

	strings_free(&load_order);
	kmod_unref(index);
	return failed;
}

/* The guest's @file_name only selects an index or an indexed module, so it can reach no other file. */
char *modules_read(const char *directory, const char *file_name, size_t *size, struct error *error)
{
	char *name = checked(strndup(file_name, strcspn(file_name, ".")));
	struct kmod_ctx *index = open_index(directory);
	struct kmod_module *module = NULL;
	char *path = NULL, *data = NULL;

	if (!fnmatch("modules.@(alias|builtin|dep)", file_name, FNM_EXTMATCH))
		path = format_text("%s/%s", directory, file_name);
	else if (!kmod_module_new_from_name(index, name, &module) && kmod_module_get_path(module))
		path = checked(strdup(kmod_module_get_path(module)));

	if (path)
		data = read_unpacked(path, size, error);
	else
		error_set(error, "the guest asked for a module that %s lacks", directory);
	kmod_module_unref(module);
	kmod_unref(index);
	free(path);
	free(name);
	return data;
}
