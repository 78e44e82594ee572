// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/size.h"
#include "shared/lib/strings.h"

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

/* From a file of "name : value" lines. The caller frees it. */
static char *proc_value(const char *path, const char *name)
{
	char *text = read_file(path, NULL);
	const char *line = text ? strstr(text, name) : NULL;
	const char *start = line ? line + strlen(name) + strspn(line + strlen(name), "\t :") : "";
	char *value = checked(strndup(start, strcspn(start, "\n")));

	free(text);
	return value;
}

/* Our VMM and QEMU pass the model's name on, so this holds at any depth. */
bool host_is_emulated(void)
{
	char *cpu = proc_value("/proc/cpuinfo", "model name");
	bool emulated = strstr(cpu, "QEMU TCG") || strstr(cpu, "Bochs");

	free(cpu);
	return emulated;
}

static uint64_t meminfo_bytes(const char *name)
{
	char *value = proc_value("/proc/meminfo", name);
	uint64_t bytes = strtoull(value, NULL, 10) * KIB;

	free(value);
	return bytes;
}

uint64_t host_memory_available(void)
{
	return meminfo_bytes("MemAvailable");
}

json_t *host_describe(void)
{
	char *cpu = proc_value("/proc/cpuinfo", "model name");
	time_t now = time(NULL);
	struct utsname system;
	char date[32];
	json_t *host;

	uname(&system);
	strftime(date, sizeof(date), "%FT%TZ", gmtime(&now));
	host = json_pack("{s:o?, s:o?, s:i, s:I, s:o?, s:s, s:s, s:b}", "name",
			 json_string(system.nodename), "cpu", json_string(cpu), "cpus",
			 get_nprocs(), "memory_bytes", (json_int_t)meminfo_bytes("MemTotal"),
			 "kernel", json_string(system.release), "pvflush", PACKAGE_VERSION, "date",
			 date, "lab", host_is_emulated());
	free(cpu);
	return host;
}
