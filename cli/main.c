// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/command.h"
#include "shared/lib/signals.h"
#include "shared/lib/strings.h"

static int choose_host(const void *options, struct machine *machine, struct error *error)
{
	return lab_choose_host(options, machine, error);
}

/* cli/vm/ lies below the lab, so "run" is handed the lab's options and its choice of a host. */
static int run_guest(int argc, char **argv, struct error *error)
{
	struct lab_options options = { 0 };
	const struct host_chooser chooser = { LAB_OPTION_GROUP(&options), choose_host };

	return command_run(argc, argv, &chooser, error);
}

static const struct {
	const char *name;
	command_function *run;
	const char *summary;
} commands[] = {
	{ "run", run_guest, "Boot a guest, and run a command or a shell in it" },
	{ "bench", command_bench, "Time huge-page work against vCPUs, with and without pvflush" },
	{ "report", command_report, "Show, draw or compare saved results" },
	{ "profile", command_profile,
	  "Say why CPUs interrupt each other here, and what would help" },
	{ "check", command_check, "Say which paths are active on this host or guest, and why" },
	{ "collect", command_collect, "Test and measure this host for ten minutes, into one file" },
	{ "qualify", command_qualify, "Test the hugetlb hooks on a new kernel, to turn them on" },
	{ "lab", command_lab, "Run a program of this machine on an emulated host with KVM" },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: pvflush COMMAND [OPTION...]\n"
	      "Gets huge pages ready sooner, and in less memory.\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  pvflush check\n"
	      "  sudo pvflush profile --seconds 10\n"
	      "  pvflush run --cpus 4 -- cat /sys/kernel/pvflush/transport\n"
	      "  pvflush bench --cpus 2,16 --json results.json\n\n"
	      "See \"pvflush COMMAND --help\" and pvflush(1).\n",
	      stream);
}

static int dispatch(int argc, char **argv, struct error *error)
{
	const char *word = argv[1];
	char name[32];

	if (argc < 2) {
		print_usage(stderr);
		return error_silent(error, STATUS_USAGE);
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		puts("pvflush " PACKAGE_VERSION);
		return 0;
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(word, commands[i].name)) {
			snprintf(name, sizeof(name), "pvflush %s", word);
			argv[1] = name;
			return commands[i].run(argc - 1, argv + 1, error);
		}
	}
	return error_usage(error, "there is no command '%s'; see pvflush --help", word);
}

int main(int argc, char **argv)
{
	struct error error;
	int status;
	int fd;

	/* If a standard stream is closed, the next file that we open would take its place. */
	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	close(fd);
	/* If our parent left SIGCHLD ignored, the kernel would discard our children's exit statuses. */
	signal(SIGCHLD, SIG_DFL);

	status = dispatch(argc, argv, &error) ? error_report(&error) : STATUS_OK;
	signals_finish();
	if (fflush(stdout) || ferror(stdout)) {
		error_errno(&error, "cannot write the output");
		return error_report(&error);
	}
	return status;
}
