// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/emulator.h"

#include <stdlib.h>

#include "shared/lib/path.h"
#include "shared/lib/process.h"

int emulator_add_command(const char *name, struct strings *argv, struct error *error)
{
	char *tool = path_of_part("pvflush-lab-emulator"), *words;
	int failed = process_capture((const char *[]){ tool, name, NULL }, false, &words, error);

	if (!failed)
		strings_split(argv, words, "\n");
	free(words);
	free(tool);
	return failed;
}

int emulator_fetch(const char *name, struct error *error)
{
	struct strings unused = { 0 };
	int failed = emulator_add_command(name, &unused, error);

	strings_free(&unused);
	return failed;
}
