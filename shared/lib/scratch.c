// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/lib/error.h"
#include "shared/lib/path.h"
#include "shared/lib/strings.h"

char *scratch_create(struct error *error)
{
	const char *wanted = getenv("TMPDIR");
	/* The lab has a /dev of its own, and would not see a directory in /dev/shm. */
	bool is_usable = wanted && *wanted && !path_is_under(wanted, "/dev");
	char *parent = path_absolute(is_usable ? wanted : "/tmp");
	char *directory = format_text("%s/pvflush-XXXXXX", parent);

	if (!mkdtemp(directory)) {
		error_errno(error, "cannot make a directory in %s", parent);
		free(directory);
		directory = NULL;
	}
	free(parent);
	return directory;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	remove(path);
	return 0;
}

void scratch_remove(char *directory)
{
	if (directory)
		nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(directory);
}
