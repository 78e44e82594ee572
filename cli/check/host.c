// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <unistd.h>

#include "cli/check/findings.h"
#include "cli/host.h"
#include "cli/lab.h"
#include "shared/lib/file.h"
#include "shared/lib/error.h"
#include "shared/lib/process.h"

#define PROBE_TIMEOUT "--timeout=300"

static bool has_qemu(void)
{
	char *version;
	struct error ignored;
	int status = process_capture((const char *[]){ "qemu-system-x86_64", "--version", NULL },
				     true, &version, &ignored);

	free(version);
	return !status;
}

static json_t *probe_engines(const struct machine *machine, bool in_lab)
{
	char *self = path_of_part("pvflush");
	char *vmm = path_of_part("pvflush-vmm");
	struct strings argv = { 0 };
	json_t *probe = NULL;
	struct error ignored; /* it has spoken, and the findings show no engines */
	char *output;

	if (in_lab) {
		notice("testing the flush engines in the lab");
		strings_append(&argv, self, "lab", PROBE_TIMEOUT);
		lab_add_settings(&machine->lab_settings, &argv);
		strings_add(&argv, "--");
	}
	strings_append(&argv, vmm, "--probe");
	if (!process_capture((const char *const *)argv.items, false, &output, &ignored))
		probe = json_loads(output, 0, NULL);

	strings_free(&argv);
	free(output);
	free(vmm);
	free(self);
	return probe;
}

json_t *findings_of_host(const struct machine *machine)
{
	const char *obstacle = host_kvm_obstacle();
	bool qemu = has_qemu();
	bool wants_lab = machine->lab == LAB_ALWAYS || (machine->lab == LAB_AUTO && obstacle);
	const char *place = wants_lab ? (qemu ? "lab" : NULL) : (obstacle ? NULL : "kvm");

	return json_pack("{s:b, s:s?, s:b, s:s?, s:o?}", "hardware_kvm", !obstacle, "kvm_obstacle",
			 obstacle, "lab_available", qemu, "guests_run_on", place, "kvm",
			 place ? probe_engines(machine, wants_lab) : NULL);
}
