// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/host.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/file.h"
#include "shared/lib/size.h"
#include "shared/lib/strings.h"
#include "shared/protocol/knobs.h"

const char *host_kvm_obstacle(void)
{
	int kvm;

	/* KVM's software back ends offer /dev/kvm too, but cannot run an unmodified kernel. */
	if (access("/sys/module/kvm_intel", F_OK) && access("/sys/module/kvm_amd", F_OK))
		return "neither kvm_intel nor kvm_amd is loaded";

	kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (kvm < 0)
		return errno == EACCES ? "this user may not open /dev/kvm; join the kvm group" :
					 "/dev/kvm cannot be opened";
	close(kvm);
	return NULL;
}

bool host_has_nested_paging(void)
{
	/* A kernel with both vendors' KVM built in shows both parameters. */
	char *value =
		read_first_line(__builtin_cpu_is("intel") ? "/sys/module/kvm_intel/parameters/ept" :
							    "/sys/module/kvm_amd/parameters/npt");
	bool is_on = value && (*value == 'Y' || *value == '1');

	free(value);
	return is_on;
}

int host_require_module(struct error *error)
{
	char *state = read_first_line(HOST_MODULE_STATE "serving");
	int failed = 0;

	if (!state)
		failed = error_set(
			error,
			"pvflush_host is not loaded; install pvflush-host-dkms and run \"modprobe pvflush_host\" as root, or try it with --lab always");
	else if (strcmp(state, "on") != 0)
		failed = error_set(error, "pvflush_host is loaded, but is %s", state);
	free(state);
	return failed;
}

/* Returns the value of @name in a file of "name : value" lines, or "". The caller frees it. */
static char *proc_value(const char *path, const char *name)
{
	char *text = read_file(path, NULL);
	const char *line = text ? strstr(text, name) : NULL;
	const char *start = line ? line + strlen(name) + strspn(line + strlen(name), "\t :") : "";
	char *value = checked(strndup(start, strcspn(start, "\n")));

	free(text);
	return value;
}

/* Our VMM and QEMU give a guest the host's model name, so nested guests see the emulator's too. */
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

/* Returns an object with the module parameters that match @pattern, or NULL if there are none. */
static json_t *read_parameters(const char *pattern)
{
	json_t *values;
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return NULL;
	values = json_object();
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *value = read_first_line(found.gl_pathv[i]);

		json_object_set_new(values, basename(found.gl_pathv[i]), json_string(value));
		free(value);
	}
	globfree(&found);
	return values;
}

/* Adds the settings of KVM on which the cost of an IPI depends most. */
static void describe_kvm(json_t *host)
{
	char *module_state = read_first_line(HOST_MODULE_STATE "serving");
	json_t *polling = read_parameters("/sys/module/kvm/parameters/halt_poll_ns*");
	json_t *acceleration =
		read_parameters("/sys/module/kvm_*/parameters/{enable_apicv,enable_ipiv,avic}");

	json_object_update_new(host, json_pack("{s:o?, s:o?, s:o?}", "halt_polling", polling,
					       "interrupt_acceleration", acceleration,
					       "host_module", json_string(module_state)));
	free(module_state);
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
	describe_kvm(host);
	free(cpu);
	return host;
}
