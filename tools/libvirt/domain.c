// SPDX-License-Identifier: GPL-2.0-only
/* The client process connects to libvirt, starts the domain, and follows it to its end. */
#include <errno.h>
#include <fcntl.h>
#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/output.h"
#include "tools/libvirt/port.h"
#include "tools/libvirt/spec.h"

/* libvirt's event thread sends this signal to the main thread when the domain has ended. */
#define SIGNAL_ENDED SIGUSR1

struct domain_watch {
	const char *name;
	struct port console;
	struct port channel;
	struct port *on_stdio;
	_Atomic(const char *) failure; /* stored before SIGNAL_ENDED is sent */
};

/* libvirt would print each error. We report them at the call, which knows what was being tried. */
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

static void mask_sigterm(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	pthread_sigmask(how, &set, NULL);
}

static int prepare_embedded(const char *root, struct error *error)
{
	/* By default QEMU's messages would go through virtlogd, which is a daemon. */
	static const char settings[] = "stdio_handler = \"file\"\n";
	/* The driver keeps a few files outside its root, in the directories that these name. */
	static const char *const homes[] = { "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME",
					     "XDG_RUNTIME_DIR" };
	char *directory = format_text("%s/etc", root);
	char *file = format_text("%s/qemu.conf", directory);
	int result;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++)
		setenv(homes[i], root, 1);
	mkdir(directory, 0700);
	result = output_write(file, settings, strlen(settings), error);
	free(file);
	free(directory);
	return result;
}

static int open_connection(virConnectPtr *connection, const char *uri, struct error *error)
{
	pthread_t thread;

	/* libvirt's warnings, as of a host name that does not resolve, would join the guest's stderr. */
	setenv("LIBVIRT_DEBUG", "error", 0);
	virSetErrorFunc(NULL, ignore_error);
	if (virInitialize() || virEventRegisterDefaultImpl())
		return error_set(error, "cannot start libvirt: %s", virGetLastErrorMessage());
	errno = pthread_create(&thread, NULL, run_events, NULL);
	if (errno)
		return error_errno(error, "cannot start a thread");

	/* A daemon that hangs must not keep us. There is no domain yet, so SIGTERM may simply end us. */
	mask_sigterm(SIG_UNBLOCK);
	*connection = virConnectOpen(uri);
	mask_sigterm(SIG_BLOCK);
	if (!*connection)
		return error_set(error, "cannot connect to %s: %s", uri, virGetLastErrorMessage());
	return 0;
}

static bool is_system_daemon(virConnectPtr connection)
{
	char *uri = virConnectGetURI(connection);
	bool system = uri && strstr(uri, ":///system");

	free(uri);
	return system;
}

static void end_with(struct domain_watch *watch, const char *failure)
{
	watch->failure = failure;
	kill(getpid(), SIGNAL_ENDED);
}

static void handle_stop(struct domain_watch *watch, int cause)
{
	if (cause == VIR_DOMAIN_EVENT_STOPPED_SAVED)
		notice("the domain %s was saved; waiting for it to be restored", watch->name);
	else if (cause == VIR_DOMAIN_EVENT_STOPPED_SHUTDOWN)
		end_with(watch, NULL);
	else if (cause == VIR_DOMAIN_EVENT_STOPPED_DESTROYED)
		end_with(watch, "was destroyed by another client of libvirt");
	else
		end_with(watch, "ended because its QEMU failed or was killed");
}

static int handle_event(virConnectPtr connection, virDomainPtr domain, int event, int cause,
			void *context)
{
	struct domain_watch *watch = context;

	(void)connection;
	if (strcmp(virDomainGetName(domain), watch->name) != 0)
		return 0;

	if (event == VIR_DOMAIN_EVENT_SUSPENDED || event == VIR_DOMAIN_EVENT_RESUMED)
		port_hold_input(watch->on_stdio, event == VIR_DOMAIN_EVENT_SUSPENDED);
	else if (event == VIR_DOMAIN_EVENT_STOPPED)
		handle_stop(watch, cause);
	return 0;
}

static void handle_close(virConnectPtr connection, int cause, void *context)
{
	(void)connection, (void)cause;
	end_with(context, "is out of reach: libvirtd closed the connection");
}

static int open_ports(struct domain_watch *watch, const struct domain_spec *spec,
		      struct error *error)
{
	watch->on_stdio = spec->vm.channel == CHANNEL_CONSOLE ? &watch->console : &watch->channel;
	watch->on_stdio->on_stdio = true;
	watch->console.log = watch->channel.log = -1;

	if (spec->vm.console) {
		watch->console.log =
			open(spec->vm.console, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (watch->console.log < 0)
			return error_errno(error, "cannot write %s", spec->vm.console);
	}
	if (port_open(&watch->console, spec->directory, CONSOLE_SOCKET, error))
		return -1;
	return port_open(&watch->channel, spec->directory, CHANNEL_SOCKET, error);
}

static virDomainPtr start(virConnectPtr connection, struct domain_watch *watch,
			  const struct domain_spec *spec, struct error *error)
{
	char *xml = definition_complete(spec, is_system_daemon(connection), error);
	/* A daemon ends the domain if we are killed. The embedded driver's ends with its namespace. */
	unsigned int flags = spec->connect ? VIR_DOMAIN_START_AUTODESTROY : 0;
	virDomainPtr domain = NULL;

	if (!xml)
		return NULL;

	/* The callbacks are registered first, because a guest may end at once. */
	virConnectRegisterCloseCallback(connection, handle_close, watch, NULL);
	if (!virConnectDomainEventRegister(connection, handle_event, watch, NULL))
		domain = virDomainCreateXML(connection, xml, flags);
	if (!domain)
		error_set(error, "libvirt cannot start the domain: %s", virGetLastErrorMessage());
	free(xml);
	return domain;
}

static int await_end(struct domain_watch *watch, virDomainPtr domain, struct error *error)
{
	int signal_number;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGNAL_ENDED);
	sigwait(&set, &signal_number);
	if (signal_number == SIGTERM) {
		/* libvirt forgets AUTODESTROY at a restore, and acts on it only after our exit. */
		if (virDomainDestroy(domain) && virGetLastErrorCode() != VIR_ERR_NO_DOMAIN)
			return error_set(error, "cannot destroy the domain %s: %s", watch->name,
					 virGetLastErrorMessage());
		return error_silent(error, 128 + SIGTERM);
	}
	if (watch->failure)
		return error_set(error, "the domain %s %s", watch->name, watch->failure);

	/* Nothing is left to tidy, so SIGTERM may cut short the wait for a slow reader. */
	mask_sigterm(SIG_UNBLOCK);
	return port_drain(&watch->console, error) ?: port_drain(&watch->channel, error);
}

int domain_run(const struct domain_spec *spec, struct error *error)
{
	/* This is static because threads use it until the process exits. */
	static struct domain_watch watch;
	char *embedded = format_text("qemu:///embed?root=%s", spec->directory);
	virConnectPtr connection = NULL;
	virDomainPtr domain = NULL;

	watch.name = spec->name;
	if ((spec->connect || !prepare_embedded(spec->directory, error)) &&
	    !open_connection(&connection, spec->connect ?: embedded, error) &&
	    !open_ports(&watch, spec, error))
		domain = start(connection, &watch, spec, error);
	free(embedded);
	return domain ? await_end(&watch, domain, error) : -1;
}
