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

#define FLAVOUR "?(-cloud|-rt)-amd64"

/* A series, or "latest", stands for a release that is still to be chosen. */
static bool is_series(const char *kernel)
{
	return !fnmatch("@(latest|+([0-9]).+([0-9])?(+deb+([0-9])))?(" FLAVOUR ")", kernel,
			FNM_EXTMATCH);
}

bool kernel_is_name(const char *kernel)
{
	return !fnmatch("@(latest?(" FLAVOUR ")|" KERNEL_PATTERN "?(?(.*)" FLAVOUR "))", kernel,
			FNM_EXTMATCH | FNM_PATHNAME);
}

static bool is_image(const char *kernel)
{
	struct stat file;

	if (kernel_is_name(kernel))
		return false;
	if (stat(kernel, &file))
		return strchr(kernel, '/') != NULL;
	return !S_ISDIR(file.st_mode);
}

/*
 * Runs a command of @tool, which says why if it fails. Replaces *@answer with its output, or NULL.
 */
static int ask(const char *tool, const char *command, const char *subject, char **answer,
	       struct error *error)
{
	char *path = path_of_part(tool);
	char *output;
	int failed = process_capture((const char *[]){ path, command, subject, NULL }, false,
				     &output, error);

	if (failed) {
		if (!signals_stop_request())
			error_set(error, "cannot get the %s for %s",
				  strcmp(command, "release") ? command : "image and headers",
				  subject);
		free(output);
	}
	free(*answer);
	*answer = failed ? NULL : output;
	free(path);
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

	if (ask("pvflush-kernel", "image", name, &directory, error))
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
	return ask("pvflush-cache", "index", directory, &kernel->modules, error);
}

/* What differs between qualifying a kernel for the driver and for the host module. */
struct qualification {
	const char *status_command; /* of pvflush-kernel */
	const char *option; /* of "pvflush qualify" */
	const char *advice;
	const char *reward;
};

static const struct qualification for_driver = { "status", "--seeds=1",
						 ", and --no-driver or --driver skips it",
						 "the hugetlb hooks" };
static const struct qualification for_host_module = { "host-status", "--host-module", "",
						      "the host module" };

/* If the kernel does not pass, it boots with the module's hooks off. This fails only on a signal. */
static int qualify(const char *name, const struct qualification *kind, struct error *error)
{
	char *pvflush = path_of_part("pvflush");
	char *verdict;

	notice("its code is new to pvflush, so %s is qualified first; that takes a minute or two, once%s",
	       name, kind->advice);
	if (!process_capture((const char *[]){ pvflush, "qualify", "--if-needed", kind->option,
					       "--", name, NULL },
			     false, &verdict, error))
		notice("%s passed, and gets %s", name, kind->reward);
	free(verdict);
	free(pvflush);
	return signals_stop_request() ? -1 : 0;
}

/* "unchecked" is the only standing that a pass changes. */
static int qualify_if_unchecked(const char *name, const struct qualification *kind,
				struct error *error)
{
	char *status = NULL;
	/* The answer is "ID STANDING [REASON]". */
	int failed = ask("pvflush-kernel", kind->status_command, name, &status, error);

	if (!failed && !strcmp(strchrnul(status, ' '), " unchecked"))
		failed = qualify(name, kind, error);
	free(status);
	return failed;
}

/* A module that would not serve is an error, since its guests would quietly do without it. */
static int find_host_module(struct kernel *kernel, const char *name, struct error *error)
{
	char *status = NULL;
	bool failed = qualify_if_unchecked(name, &for_host_module, error) ||
		      ask("pvflush-kernel", "host-status", name, &status, error);

	if (!failed && !text_matches(status, "+([! ]) @(checked|qualified)"))
		failed = error_set(error, "the host module does not serve on %s, whose KVM is%s",
				   name, strchrnul(status, ' '));
	free(status);
	return failed ? -1 :
			ask("pvflush-kernel", "host-module", name, &kernel->host_module, error);
}

static int find_parts(struct kernel *kernel, const struct machine *machine, const char *name,
		      bool builds_driver, struct error *error)
{
	if (!is_image(name)) {
		if (find_in_cache(kernel, name, error))
			return -1;
	} else if (input_file_check(name, error)) {
		return error_prefix(error, "kernel %s", name);
	} else if (use_path("kernel", name, &kernel->image, error)) {
		return -1;
	}

	if (machine->module_directory && use_modules(kernel, machine->module_directory, error))
		return -1;
	if (machine->loads_host_module && find_host_module(kernel, name, error))
		return -1;
	if (machine->driver)
		return use_path("driver", machine->driver, &kernel->driver, error);
	if (builds_driver && !machine->no_driver && qualify_if_unchecked(name, &for_driver, error))
		return -1;
	if (!builds_driver || !ask("pvflush-kernel", "driver", name, &kernel->driver, error))
		return 0;
	/* A user's own kernel may be unable to have the driver, and boots all the same. */
	return machine->no_driver && has_file(name, ".") ? 0 : -1;
}

int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error)
{
	const char *name = machine->kernel;
	bool builds_driver = with_driver && !machine->driver && !is_image(name);
	char *release = NULL;
	int failed = 0;

	*kernel = (struct kernel){ 0 };
	/* Chosen once, so that the image and our modules are of one build. */
	if ((builds_driver || machine->loads_host_module) && is_series(name))
		failed = ask("pvflush-kernel", "release", name, &release, error);
	if (!failed)
		failed = find_parts(kernel, machine, release ?: name, builds_driver, error);
	free(release);
	return failed;
}

void kernel_remember(const struct kernel *kernel, const char *name)
{
	struct error ignored; /* a read-only cache only means that the next run chooses again */
	char *tool, *output;

	if (!kernel->release || !is_series(name))
		return;

	tool = path_of_part("pvflush-kernel");
	process_capture((const char *[]){ tool, "remember", name, kernel->release, NULL }, true,
			&output, &ignored);
	free(output);
	free(tool);
}

void kernel_free(struct kernel *kernel)
{
	free(kernel->image);
	free(kernel->modules);
	free(kernel->driver);
	free(kernel->host_module);
	free(kernel->release);
}
