// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/kernel.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/error.h"
#include "shared/lib/process.h"

bool kernel_is_name(const char *kernel)
{
	return !fnmatch("+([0-9]).+([0-9])?(+deb+([0-9]))?(?(.*)?(-cloud)-amd64)", kernel,
			FNM_EXTMATCH | FNM_PATHNAME);
}

static int fetch(const char *what, const char *name, char **path, struct error *error)
{
	char *tool = path_of_part("pvflush-kernel");
	int failed =
		process_capture((const char *[]){ tool, what, name, NULL }, false, path, error);

	free(tool);
	return failed ? error_set(error, "cannot get the %s for kernel %s", what, name) : 0;
}

static int find_by_name(struct kernel *kernel, const char *name, bool with_driver,
			struct error *error)
{
	char *directory;
	int failed = fetch("image", name, &directory, error);

	if (!failed) {
		char *release_file = format_text("%s/release", directory);

		kernel->release = read_first_line(release_file);
		free(release_file);
		kernel->image = format_text("%s/vmlinux", directory);
		kernel->modules = format_text("%s/modules", directory);
	}
	free(directory);
	return failed || !with_driver ? failed : fetch("driver", name, &kernel->driver, error);
}

static int use_path(const char *what, const char *path, char **resolved, struct error *error)
{
	free(*resolved);
	*resolved = realpath(path, NULL);
	if (!*resolved || access(*resolved, R_OK))
		return error_errno(error, "cannot read the %s '%s'", what, path);
	return 0;
}

int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error)
{
	int failed;

	*kernel = (struct kernel){ 0 };
	if (kernel_is_name(machine->kernel))
		failed = find_by_name(kernel, machine->kernel, with_driver && !machine->driver,
				      error);
	else if (!strchr(machine->kernel, '/') && access(machine->kernel, F_OK))
		failed = error_set(
			error,
			"the kernel '%s' is no file, and none of 6.1, 6.12, 6.1-amd64, 6.12-amd64 or a Debian release such as 6.1.0-47-amd64",
			machine->kernel);
	else
		failed = use_path("kernel", machine->kernel, &kernel->image, error);

	if (!failed && machine->driver)
		failed = use_path("driver", machine->driver, &kernel->driver, error);
	if (!failed && machine->module_directory)
		failed = use_path("module directory", machine->module_directory, &kernel->modules,
				  error);
	return failed;
}

void kernel_free(struct kernel *kernel)
{
	free(kernel->image);
	free(kernel->modules);
	free(kernel->driver);
	free(kernel->release);
}
