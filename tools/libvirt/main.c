// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-libvirt is a program of its own, so that pvflush does not link libvirt. */
#include <errno.h>

#include "tools/libvirt/spec.h"

static const struct option_row options[] = { { "connect", "URI",
					       "Use a local libvirtd, not the embedded driver",
					       OPTION_TEXT(struct domain_spec, connect) },
					     { 0 } };

static int parse(struct domain_spec *spec, int argc, char **argv, struct error *error)
{
	static struct strings words;
	const struct syntax syntax = {
		.usage = "XML",
		.help = "Run a transient libvirt domain, which ends with this process. It gets a name and its serial ports here. "
			"Usually started by \"pvflush run --vmm libvirt\".",
		.groups = OPTION_GROUPS({ NULL, options, spec, NULL },
					{ NULL, vm_options, &spec->vm, "console share" },
					{ NULL, vm_boot_options, &spec->vm, "channel" }),
		.words = &words,
	};

	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (words.count != 1)
		return error_usage(error, "give the domain's XML, as one argument");
	spec->xml = words.items[0];
	return 0;
}

int main(int argc, char **argv)
{
	static struct domain_spec spec;
	struct error error;

	program_invocation_short_name = "pvflush";
	if (parse(&spec, argc, argv, &error) || keeper_run(&spec, &error))
		return error_report(&error);
	return STATUS_OK;
}
