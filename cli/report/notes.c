// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/notes.h"

#include <stdlib.h>
#include <string.h>

const char notes_legend[] =
	"Modes: off = HVO off; stock = HVO without the driver's help; hypercall, batch = one half of\n"
	"pvflush; pv = both. Times are medians, and the spread is their range over the median.\n"
	"The speed-up is over stock, in the same boot.";

static void add_once(struct strings *notes, const char *note)
{
	if (!strings_contain(notes, note))
		strings_add(notes, note);
}

void notes_add(struct strings *notes, const struct result *result)
{
	const char *transport = json_string_value(json_object_get(result->json, "transport"));

	if (result->emulated)
		add_once(
			notes,
			"Emulated times come from the lab, not from hardware: compare ratios and counts.");
	if (transport && !strcmp(transport, "ipi"))
		add_once(
			notes,
			"Where the VMM has no flush hypercall, hypercall equals stock, and pv equals batch.");
	if (!strcmp(result->workload, "fault")) {
		add_once(
			notes,
			"Per-VMA locks are a feature of the guest kernel (6.4 and later), not of the driver.");
		if (result->emulated)
			add_once(
				notes,
				"The lab has one emulator thread, so it cannot show parallel scaling.");
	}
	if (result->error) {
		char *note =
			format_text("Failed (kernel %s, %" JSON_INTEGER_FORMAT " vCPUs): %s",
				    result->settings[SETTING_KERNEL], result->vcpus, result->error);

		add_once(notes, note);
		free(note);
	}
}
