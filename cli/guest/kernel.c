// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/kernel.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"

bool kernel_is_name(const char *kernel)
{
	return !fnmatch("+([0-9]).+([0-9])?(+deb+([0-9]))?(?(.*)?(-cloud)-amd64)", kernel,
			FNM_EXTMATCH | FNM_PATHNAME);
}

static int fetch(const char *what, const char *name, char **path)
{
	char *tool = path_of_part("pvflush-kernel");
	int status = reported(
		process_capture((const char *[]){ tool, what, name, NULL }, false, path, &cause));

	free(tool);
	return status ? fail("cannot get the %s for kernel %s", what, name) : STATUS_OK;
}

static int find_by_name(struct kernel *kernel, const char *name, bool with_driver)
{
	char *directory;
	int status = fetch("image", name, &directory);

	if (!status) {
		char *release_file = format_text("%s/release", directory);

		kernel->release = read_first_line(release_file);
		free(release_file);
		kernel->image = format_text("%s/vmlinux", directory);
		kernel->modules = format_text("%s/modules", directory);
	}
	free(directory);
	return status || !with_driver ? status : fetch("driver", name, &kernel->driver);
}

static int use_path(const char *what, const char *path, char **resolved)
{
	free(*resolved);
	*resolved = realpath(path, NULL);
	if (!*resolved || access(*resolved, R_OK))
		return fail_errno("cannot read the %s '%s'", what, path);
	return STATUS_OK;
}

int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver)
{
	int status;

	*kernel = (struct kernel){ 0 };
	if (kernel_is_name(machine->kernel))
		status = find_by_name(kernel, machine->kernel, with_driver && !machine->driver);
	else if (!strchr(machine->kernel, '/') && access(machine->kernel, F_OK))
		status = fail(
			"the kernel '%s' is no file, and none of 6.1, 6.12, 6.1-amd64, 6.12-amd64 or a Debian release such as 6.1.0-47-amd64",
			machine->kernel);
	else
		status = use_path("kernel", machine->kernel, &kernel->image);

	if (!status && machine->driver)
		status = use_path("driver", machine->driver, &kernel->driver);
	if (!status && machine->module_directory)
		status = use_path("module directory", machine->module_directory, &kernel->modules);
	return status;
}

void kernel_free(struct kernel *kernel)
{
	free(kernel->image);
	free(kernel->modules);
	free(kernel->driver);
	free(kernel->release);
}
