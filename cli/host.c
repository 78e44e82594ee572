// SPDX-License-Identifier: GPL-2.0-only
#include "cli/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *host_kvm_obstacle(void)
{
	int kvm;

	/* Software back ends offer /dev/kvm too, and cannot run an unmodified kernel. */
	if (access("/sys/module/kvm_intel", F_OK) && access("/sys/module/kvm_amd", F_OK))
		return "neither kvm_intel nor kvm_amd is loaded";

	kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (kvm < 0)
		return errno == EACCES ? "this user may not open /dev/kvm; join the kvm group" :
					 "/dev/kvm cannot be opened";
	close(kvm);
	return NULL;
}

bool host_is_lab(void)
{
	return getenv(IN_LAB_VARIABLE);
}
