// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/connection.h"

#include <errno.h>
#include <libvirt/virterror.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/strings.h"

/* By default QEMU's messages would go through virtlogd, which is a daemon. */
static const char embedded_settings[] = "stdio_handler = \"file\"\n";

/* Each failure is reported where it is known what was being tried. */
static void ignore_error(void *context, virErrorPtr error)
{
	(void)context, (void)error;
}

static void *run_events(void *unused)
{
	while (!virEventRunDefaultImpl())
		;
	return unused;
}

static int prepare_embedded(const char *root)
{
	/* The driver keeps a few files outside its root, in these. */
	static const char *const homes[] = { "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME",
					     "XDG_RUNTIME_DIR" };
	char *directory = format_text("%s/etc", root);
	char *file = format_text("%s/qemu.conf", directory);
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++)
		setenv(homes[i], root, 1);
	mkdir(directory, 0700);
	status = reported(output_write(file, embedded_settings, strlen(embedded_settings), &cause));
	free(file);
	free(directory);
	return status;
}

/* A daemon that hangs must not keep us. There is no domain yet, so SIGTERM may simply end us. */
static virConnectPtr open_unless_stopped(const char *uri)
{
	virConnectPtr connection;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	connection = virConnectOpen(uri);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return connection;
}

static virConnectPtr open_uri(const char *uri)
{
	virConnectPtr connection = NULL;
	pthread_t thread;

	/* Its warnings, such as of a host name that does not resolve, would join the guest's stderr. */
	setenv("LIBVIRT_DEBUG", "error", 0);
	virSetErrorFunc(NULL, ignore_error);
	if (!virInitialize() && !virEventRegisterDefaultImpl()) {
		errno = pthread_create(&thread, NULL, run_events, NULL);
		if (errno) {
			notice_errno("cannot start a thread");
			return NULL;
		}
		connection = open_unless_stopped(uri);
	}
	if (!connection)
		notice("cannot connect to %s: %s", uri, virGetLastErrorMessage());
	return connection;
}

virConnectPtr connection_open(const struct request *request)
{
	virConnectPtr connection;
	char *uri;

	if (request->connect)
		return open_uri(request->connect);
	if (prepare_embedded(request->directory))
		return NULL;

	uri = format_text("qemu:///embed?root=%s", request->directory);
	connection = open_uri(uri);
	free(uri);
	return connection;
}

bool connection_is_system(virConnectPtr connection)
{
	char *uri = virConnectGetURI(connection);
	bool system = uri && strstr(uri, ":///system");

	free(uri);
	return system;
}
