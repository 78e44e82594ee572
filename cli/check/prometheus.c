// SPDX-License-Identifier: GPL-2.0-only
/* Names and labels are the names of files in sysfs, or fixed words, so none needs escaping. */
#include "cli/check/prometheus.h"

#include <stdio.h>

static void print_gauge_header(const char *name, const char *help)
{
	printf("# HELP pvflush_%s %s\n# TYPE pvflush_%s gauge\n", name, help, name);
}

static void print_gauge(const char *name, const char *help, long long value)
{
	print_gauge_header(name, help);
	printf("pvflush_%s %lld\n", name, value);
}

/* The counters of a module are the numbers among its files, and those of its subdirectory @group. */
static void print_counters(const json_t *module, const char *prefix, const char *group)
{
	const json_t *value;
	const char *name;

	json_object_foreach((json_t *)module, name, value) {
		if (!json_is_integer(value) || !strcmp(name, "saved_bytes"))
			continue;
		printf("# HELP %s_%s_total The file /sys/kernel/%s/%s.\n", prefix, name, prefix,
		       name);
		printf("# TYPE %s_%s_total counter\n", prefix, name);
		printf("%s_%s_total %lld\n", prefix, name, json_integer_value(value));
	}

	printf("# HELP %s_%s_total The files in /sys/kernel/%s/%s.\n", prefix, group, prefix,
	       group);
	printf("# TYPE %s_%s_total counter\n", prefix, group);
	json_object_foreach(json_object_get(module, group), name, value)
		printf("%s_%s_total{cause=\"%s\"} %lld\n", prefix, group, name,
		       json_integer_value(value));
}

/* A member that is null is unknown, and gets no sample. */
static void print_pools(const json_t *kernel, const char *member, const char *name,
			const char *help)
{
	const json_t *pool;
	size_t i;

	print_gauge_header(name, help);
	json_array_foreach(json_object_get(kernel, "pools"), i, pool)
		if (json_is_integer(json_object_get(pool, member)))
			printf("pvflush_%s{page_bytes=\"%lld\"} %lld\n", name,
			       number_of(pool, "page_bytes"), number_of(pool, member));
}

static void print_features(const json_t *kernel)
{
	json_t *features = driver_member(kernel, "features");
	const json_t *state;
	const char *name;

	print_gauge_header("feature_on", "Whether the driver's feature is on.");
	json_object_foreach(features, name, state)
		printf("pvflush_feature_on{feature=\"%s\"} %d\n", name,
		       text_is(features, name, "on"));
	print_gauge_header("feature_refused", "Whether the feature was asked for, and is off.");
	json_object_foreach(features, name, state)
		printf("pvflush_feature_refused{feature=\"%s\"} %d\n", name,
		       driver_refuses(kernel, name));
}

static void print_driver(const json_t *kernel)
{
	const json_t *driver = json_object_get(kernel, "driver");

	print_gauge_header("driver_info",
			   "The driver's version, its status on this kernel, and its transport.");
	printf("pvflush_driver_info{version=\"%s\",kernel_status=\"%s\",transport=\"%s\"} 1\n",
	       text_of(driver, "version"), text_of(driver, "kernel_status"),
	       text_of(driver, "transport"));
	if (json_object_get(driver, "saved_bytes"))
		print_gauge("saved_bytes", "The memory that HVO saves now.",
			    number_of(driver, "saved_bytes"));
	print_features(kernel);
	print_counters(driver, "pvflush", "fallbacks");
}

static void print_host_module(const json_t *module)
{
	print_gauge_header("host_info", "The host module's version, and its status on this KVM.");
	printf("pvflush_host_info{version=\"%s\",kernel_status=\"%s\"} 1\n",
	       text_of(module, "version"), text_of(module, "kernel_status"));
	print_counters(module, "pvflush_host", "refusals");
}

void findings_print_metrics(const json_t *kernel, bool is_healthy)
{
	const json_t *host_module = json_object_get(kernel, "host_module");
	bool has_driver = json_is_object(json_object_get(kernel, "driver"));

	print_gauge("driver_healthy", "Whether \"pvflush check --driver\" passes.", is_healthy);
	print_gauge("driver_loaded", "Whether the driver is loaded.", has_driver);
	print_gauge("hvo_on", "Whether the kernel optimises new huge pages.",
		    text_is(kernel, "hvo", "on"));
	print_pools(kernel, "pages", "pool_pages", "The huge pages of the pool, free or in use.");
	print_pools(kernel, "optimized", "pool_optimized_pages",
		    "The pool's pages that HVO has optimised.");
	print_pools(kernel, "zeroed", "pool_zeroed_pages",
		    "The pool's free pages that are known to be zero.");
	if (has_driver)
		print_driver(kernel);

	print_gauge("host_serving", "Whether the host module serves this machine's guests.",
		    text_is(host_module, "serving", "on"));
	if (json_is_object(host_module))
		print_host_module(host_module);
}
