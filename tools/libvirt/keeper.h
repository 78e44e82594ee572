/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libvirt detaches QEMU from its caller, and we may be killed without warning. So the work is done
 * two processes down:
 *
 *   caller   starts the servers of shared directories, passes SIGTERM on, and waits
 *   keeper   outlives a killed caller, ends the worker, and removes the directory
 *   worker   talks to libvirt
 *
 * For the embedded driver the keeper is process 1 of a PID namespace. If it is killed too, the
 * kernel ends all that libvirt has started.
 */
#ifndef TOOLS_LIBVIRT_KEEPER_H
#define TOOLS_LIBVIRT_KEEPER_H

#include "tools/libvirt/request.h"

typedef int keeper_work(const struct request *request);

/*
 * Runs @work in the worker, with the request's directory made and all signals blocked. It is to
 * tidy up and return on SIGTERM. Returns an exit status, in each of the three processes.
 */
int keeper_run(struct request *request, keeper_work *work);

#endif
