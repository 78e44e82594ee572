/* SPDX-License-Identifier: GPL-2.0-only */
/* The result of findings_of_kernel() in Prometheus's text format, as for node_exporter's textfile collector. */
#ifndef CLI_CHECK_PROMETHEUS_H
#define CLI_CHECK_PROMETHEUS_H

#include "cli/check/kernel.h"

/* @is_healthy is the verdict of "check --driver". */
void findings_print_metrics(const json_t *kernel, bool is_healthy);

#endif
