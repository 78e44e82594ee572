// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/kernel.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/input.h"
#include "shared/lib/kernel_version.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"
#include "kernel_table.h"

bool kernel_is_name(const char *kernel)
{
	return !fnmatch(KERNEL_PATTERN "?(?(.*)?(-cloud)-amd64)", kernel,
			FNM_EXTMATCH | FNM_PATHNAME);
}

static bool is_image(const char *kernel)
{
	struct stat file;

	if (kernel_is_name(kernel))
		return false;
	return stat(kernel, &file) ? strchr(kernel, '/') != NULL : !S_ISDIR(file.st_mode);
}

/* Replaces *@path with the tool's answer, or with NULL. */
static int ask_tool(const char *what, const char *kernel, char **path, struct error *error)
{
	char *tool = path_of_part("pvflush-kernel");
	char *answer;
	int failed = process_capture((const char *[]){ tool, what, kernel, NULL }, false, &answer,
				     error);

	if (failed) {
		if (!signals_stop_request())
			error_set(error, "cannot get the %s for %s", what, kernel);
		free(answer);
	}
	free(*path);
	*path = failed ? NULL : answer;
	free(tool);
	return failed;
}

static bool has_file(const char *directory, const char *name)
{
	char *path = format_text("%s/%s", directory, name);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static int use_path(const char *what, const char *path, char **resolved, struct error *error)
{
	free(*resolved);
	*resolved = realpath(path, NULL);
	if (!*resolved || access(*resolved, R_OK))
		return error_errno(error, "cannot read the %s '%s'", what, path);
	return 0;
}

/* Kconfig writes the upstream version at the top of a kernel's configuration. */
static const char *find_hvo_fault(const char *directory)
{
	char *path = format_text("%s/config", directory);
	struct kernel_version version = { 0 };
	char start[256] = "";
	const char *title;

	file_read_start(path, start, sizeof(start) - 1);
	free(path);
	title = strstr(start, "# Linux/");
	if (title)
		sscanf(title, "# %*s %u.%u.%u", &version.major, &version.minor, &version.point);
	return kernel_version_hvo_fault(version);
}

static int find_in_cache(struct kernel *kernel, const char *name, struct error *error)
{
	char *directory = NULL, *image, *release;
	int failed;

	if (ask_tool("image", name, &directory, error))
		return -1;

	image = format_text("%s/%s", directory,
			    has_file(directory, "vmlinux") ? "vmlinux" : "vmlinuz");
	release = format_text("%s/release", directory);
	kernel->release = read_first_line(release);
	kernel->hvo_fault = find_hvo_fault(directory);
	kernel->modules = format_text("%s/modules", directory);
	failed = use_path("kernel", image, &kernel->image, error);
	free(release);
	free(image);
	free(directory);
	return failed;
}

/* Modules that were unpacked from a package have no index yet. */
static int use_modules(struct kernel *kernel, const char *directory, struct error *error)
{
	if (use_path("module directory", directory, &kernel->modules, error))
		return -1;
	if (has_file(directory, "modules.dep.bin"))
		return 0;
	return ask_tool("index", directory, &kernel->modules, error);
}

int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error)
{
	const char *name = machine->kernel;
	bool bare = is_image(name);

	*kernel = (struct kernel){ 0 };
	if (bare && input_file_check(name, error))
		return error_prefix(error, "kernel %s", name);
	if (bare ? use_path("kernel", name, &kernel->image, error) :
		   find_in_cache(kernel, name, error))
		return -1;
	if (machine->module_directory && use_modules(kernel, machine->module_directory, error))
		return -1;
	if (machine->driver)
		return use_path("driver", machine->driver, &kernel->driver, error);
	if (bare || !with_driver || !ask_tool("driver", name, &kernel->driver, error))
		return 0;
	/* A user's own kernel may be unable to have the driver, and boots all the same. */
	return machine->no_driver && has_file(name, ".") ? 0 : -1;
}

void kernel_free(struct kernel *kernel)
{
	free(kernel->image);
	free(kernel->modules);
	free(kernel->driver);
	free(kernel->release);
}
