// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-libvirt is a program of its own, so that pvflush does not link libvirt. */
#include <argp.h>
#include <errno.h>

#include "shared/lib/values.h"
#include "tools/libvirt/request.h"

const char *argp_program_version = "pvflush-libvirt " PACKAGE_VERSION;

static struct error error;

enum {
	OPTION_CHANNEL = 0x100,
	OPTION_CONNECT,
	OPTION_CONSOLE,
	OPTION_SHARE
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const channels[] = { "serial", "virtio", NULL };
	struct request *request = state->input;
	unsigned int index;

	switch (key) {
	case OPTION_CHANNEL:
		if (value_choice("--channel", text, channels, &index, &error))
			return -1;
		request->channel = channels[index];
		return 0;
	case OPTION_CONNECT:
		request->connect = text;
		return 0;
	case OPTION_CONSOLE:
		request->console = text;
		return 0;
	case OPTION_SHARE:
		strings_add(&request->shares, text);
		return 0;
	case ARGP_KEY_ARG:
		request->xml = text;
		return state->arg_num ? ARGP_ERR_UNKNOWN : 0;
	case ARGP_KEY_NO_ARGS:
		return error_usage(&error, "the domain's XML is missing");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "channel", OPTION_CHANNEL, "serial|virtio", 0,
	  "Join stdin and stdout to ttyS1 or /dev/vport0p1, and not to ttyS0", 0 },
	{ "connect", OPTION_CONNECT, "URI", 0, "Use a local libvirtd, not the embedded driver", 0 },
	{ "console", OPTION_CONSOLE, "FILE", 0, "Write ttyS0's output to FILE", 0 },
	{ "share", OPTION_SHARE, "DIR", 0, "A directory, with the tag share0, share1, ...", 0 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "XML",
	.doc = "Run a transient libvirt domain, which ends with this process. It gets a name and its serial ports here. "
	       "Usually started by \"pvflush run --vmm libvirt\".",
};

int main(int argc, char **argv)
{
	static struct request request;

	program_invocation_short_name = "pvflush";
	argp_err_exit_status = STATUS_USAGE;
	if (argp_parse(&parser, argc, argv, 0, NULL, &request) || keeper_run(&request, &error))
		return error_report(&error);
	return STATUS_OK;
}
