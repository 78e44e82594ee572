// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/domain.h"

#include <fcntl.h>
#include <libvirt/virterror.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/libvirt/connection.h"
#include "tools/libvirt/definition.h"
#include "tools/libvirt/port.h"
#include "shared/lib/message.h"

/* From libvirt's event thread to the main one. */
#define SIGNAL_ENDED SIGUSR1

struct watch {
	const char *name;
	struct port console;
	struct port channel;
	struct port *on_stdio;
	_Atomic(const char *) failure; /* stored before SIGNAL_ENDED is sent */
};

static void end_with(struct watch *watch, const char *failure)
{
	watch->failure = failure;
	kill(getpid(), SIGNAL_ENDED);
}

static void handle_stop(struct watch *watch, int cause)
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
	struct watch *watch = context;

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

static int open_ports(struct watch *watch, const struct request *request)
{
	watch->on_stdio = request->channel ? &watch->channel : &watch->console;
	watch->on_stdio->on_stdio = true;
	watch->console.log = watch->channel.log = -1;

	if (request->console) {
		watch->console.log =
			open(request->console, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (watch->console.log < 0)
			return fail_errno("cannot write %s", request->console);
	}
	return port_open(&watch->console, request->directory, "console") ?:
		       port_open(&watch->channel, request->directory, "channel");
}

static virDomainPtr start(virConnectPtr connection, struct watch *watch,
			  const struct request *request)
{
	struct additions additions = {
		.name = watch->name,
		.console_socket = watch->console.address.sun_path,
		.channel_socket = watch->channel.address.sun_path,
		.run_as_caller = connection_is_system(connection),
	};
	char *xml = definition_complete(request, &additions);
	/* For a worker that is killed. The embedded driver lacks this, and has its namespace. */
	unsigned int flags = request->connect ? VIR_DOMAIN_START_AUTODESTROY : 0;
	virDomainPtr domain = NULL;

	if (!xml)
		return NULL;

	/* Before the start, because a guest may end at once. */
	virConnectRegisterCloseCallback(connection, handle_close, watch, NULL);
	if (!virConnectDomainEventRegister(connection, handle_event, watch, NULL))
		domain = virDomainCreateXML(connection, xml, flags);
	if (!domain)
		notice("libvirt cannot start the domain: %s", virGetLastErrorMessage());
	free(xml);
	return domain;
}

/* libvirt forgets AUTODESTROY when a domain is restored, and acts on it only after our exit. */
static int destroy(virDomainPtr domain)
{
	if (virDomainDestroy(domain) && virGetLastErrorCode() != VIR_ERR_NO_DOMAIN)
		return fail("cannot destroy the domain %s: %s", virDomainGetName(domain),
			    virGetLastErrorMessage());
	return 128 + SIGTERM;
}

static int await_end(struct watch *watch, virDomainPtr domain)
{
	int signal_number;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGNAL_ENDED);
	sigwait(&set, &signal_number);
	if (signal_number == SIGTERM)
		return destroy(domain);
	if (watch->failure)
		return fail("the domain %s %s", watch->name, watch->failure);

	/* Nothing is left to tidy, so SIGTERM may cut short the wait for a slow reader. */
	sigdelset(&set, SIGNAL_ENDED);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	return port_drain(&watch->console) ?: port_drain(&watch->channel);
}

int domain_run(const struct request *request)
{
	/* Threads use it until the process exits. */
	static struct watch watch;
	virConnectPtr connection = connection_open(request);
	virDomainPtr domain;

	watch.name = strrchr(request->directory, '/') + 1;
	if (!connection || open_ports(&watch, request))
		return STATUS_FAILED;
	domain = start(connection, &watch, request);
	return domain ? await_end(&watch, domain) : STATUS_FAILED;
}
