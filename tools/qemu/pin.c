// SPDX-License-Identifier: GPL-2.0-only
#include "tools/qemu/pin.h"

#include <jansson.h>
#include <sched.h>

#include "shared/lib/message.h"
#include "shared/lib/strings.h"

/* The command's result, or NULL. The greeting and any events are skipped. */
static json_t *execute(FILE *monitor, const char *command)
{
	json_t *message, *result = NULL;
	bool answered = false;

	dprintf(fileno(monitor), "{\"execute\": \"%s\"}\n", command);
	while (!answered && (message = json_loadf(monitor, JSON_DISABLE_EOF_CHECK, NULL))) {
		result = json_incref(json_object_get(message, "return"));
		answered = result || json_object_get(message, "error");
		json_decref(message);
	}
	return result;
}

static int pin(const json_t *vcpu, const struct cpulist *hosts)
{
	size_t index = (size_t)json_integer_value(json_object_get(vcpu, "cpu-index"));
	pid_t thread = (pid_t)json_integer_value(json_object_get(vcpu, "thread-id"));
	uint32_t host = hosts->ids[index % hosts->count];
	cpu_set_t *set = checked(CPU_ALLOC(host + 1));
	size_t size = CPU_ALLOC_SIZE(host + 1);
	int status = STATUS_OK;

	CPU_ZERO_S(size, set);
	CPU_SET_S(host, size, set);
	if (sched_setaffinity(thread, size, set))
		status = fail_errno("cannot bind vCPU %zu to the host's CPU %u", index, host);
	CPU_FREE(set);
	return status;
}

int pin_and_continue(int monitor, const struct cpulist *hosts)
{
	FILE *stream = checked(fdopen(monitor, "r"));
	json_t *vcpus;
	int status;

	json_decref(execute(stream, "qmp_capabilities"));
	vcpus = execute(stream, "query-cpus-fast");
	status = vcpus ? STATUS_OK : fail("QEMU did not start");
	for (size_t i = 0; !status && i < json_array_size(vcpus); i++)
		status = pin(json_array_get(vcpus, i), hosts);
	if (!status)
		json_decref(execute(stream, "cont"));
	json_decref(vcpus);
	fclose(stream);
	return status;
}
