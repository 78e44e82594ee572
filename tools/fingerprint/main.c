// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-fingerprint: tells from a kernel's image whether its code is one that the driver knows. */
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

static int print_image(const char *path, const struct strings *names, bool as_assembly,
		       struct error *error)
{
	struct input_file file;
	void *bytes;

	if (input_file_open(&file, path, error))
		return -1;
	/* Mapped, since most of a vmlinux may be debugging information. libelf wants it writable. */
	bytes = mmap(NULL, file.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.fd, 0);
	if (bytes == MAP_FAILED)
		return error_errno(error, "cannot read it");
	return fingerprint_print(bytes, file.size, names, as_assembly, stdout, error);
}

static int run(int argc, char **argv, struct error *error)
{
	static struct strings images, names;
	static struct fingerprint_options options;
	const struct syntax syntax = {
		.usage = "IMAGE",
		.help = "Print the build id of a bzImage or vmlinux, a digest of each function that the driver relies on, and a fingerprint of them all.",
		.groups = OPTION_GROUPS({ NULL, option_rows, &options, NULL }),
		.words = &images,
	};

	options.functions = path_of_part("driver/functions.list");
	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (images.count != 1)
		return error_usage(error, "give one kernel image");
	if (read_list(options.functions, &names, error))
		return error_prefix(error, "%s", options.functions);
	if (print_image(images.items[0], &names, options.assembly, error))
		return error_prefix(error, "%s", images.items[0]);
	return fflush(stdout) || ferror(stdout) ? error_errno(error, "cannot write the output") : 0;
}

int main(int argc, char **argv)
{
	struct error error;

	return run(argc, argv, &error) ? error_report(&error) : STATUS_OK;
}
