// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-fingerprint: tells from a kernel's files whether its code is one that our modules know. */
#include <stdlib.h>
#include <sys/mman.h>

#include "shared/lib/file.h"
#include "shared/lib/input.h"
#include "shared/lib/options.h"
#include "shared/lib/path.h"
#include "tools/fingerprint/fingerprint.h"

struct fingerprint_options {
	const char *functions;
	bool assembly;
};

static const struct option_row option_rows[] = {
	{ "functions", "FILE", "The list of functions (the driver's)",
	  OPTION_TEXT(struct fingerprint_options, functions) },
	{ "assembly", NULL, "Print the functions' code instead, for diff",
	  OPTION_FLAG(struct fingerprint_options, assembly) },
	{ 0 },
};

static int read_list(const char *path, struct strings *names, struct error *error)
{
	char *text;
	int result;

	if (input_file_check(path, error))
		return -1;
	text = read_file(path, NULL);
	result = text ? fingerprint_parse_list(text, names, error) : error_set(error, "%m");
	free(text);
	return result;
}

static int map_file(struct kernel_file *file, const char *path, struct error *error)
{
	struct input_file input;

	if (input_file_open(&input, path, error))
		return -1;
	/* Mapped, since most of a vmlinux may be debugging information. libelf wants it writable. */
	*file = (struct kernel_file){ .path = path, .size = input.size };
	file->bytes = mmap(NULL, input.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, input.fd, 0);
	return file->bytes == MAP_FAILED ? error_errno(error, "cannot read it") : 0;
}

static int run(int argc, char **argv, struct error *error)
{
	static struct strings paths, names;
	static struct kernel_file *files;
	static struct fingerprint_options options;
	const struct syntax syntax = {
		.usage = "IMAGE [MODULE...]",
		.help = "Print the build ids of a bzImage or vmlinux and of modules of that kernel, a digest of each listed function, and a fingerprint of them all.",
		.groups = OPTION_GROUPS({ NULL, option_rows, &options, NULL }),
		.words = &paths,
	};

	options.functions = path_of_part("driver/functions.list");
	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (!paths.count)
		return error_usage(error, "give a kernel image");
	if (read_list(options.functions, &names, error))
		return error_prefix(error, "%s", options.functions);

	files = checked(calloc(paths.count, sizeof(*files)));
	for (size_t i = 0; i < paths.count; i++)
		if (map_file(&files[i], paths.items[i], error))
			return error_prefix(error, "%s", paths.items[i]);
	if (fingerprint_print(files, paths.count, &names, options.assembly, stdout, error))
		return -1;
	return fflush(stdout) || ferror(stdout) ? error_errno(error, "cannot write the output") : 0;
}

int main(int argc, char **argv)
{
	struct error error;

	return run(argc, argv, &error) ? error_report(&error) : STATUS_OK;
}
