// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/machine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "guest/bench/knobs.h"
#include "guest/bench/report.h"

enum {
	KLOG_READ_ALL = 3,
	KLOG_SIZE = 10
};

/* The kernel tells this only in its log, which may have wrapped since. */
static void report_init_on_alloc(void)
{
	int size = klogctl(KLOG_SIZE, NULL, 0);
	char *log = size > 0 ? calloc((size_t)size + 1, 1) : NULL;

	if (log && klogctl(KLOG_READ_ALL, log, size) > 0 && strstr(log, "heap alloc:"))
		event_integer("init_on_alloc", strstr(log, "heap alloc:on") != NULL);
	free(log);
}

void machine_report(void)
{
	struct utsname system;
	char text[128];

	uname(&system);
	event_begin("machine");
	event_integer("vcpus", get_nprocs());
	event_text("kernel_release", system.release);
	event_text("kernel_version", system.version);
	event_text("driver_version", knob_text(DRIVER_STATE "version", text, sizeof(text)));
	event_text("transport", knob_text(DRIVER_STATE "transport", text, sizeof(text)));
	report_init_on_alloc();
	event_end();
}
