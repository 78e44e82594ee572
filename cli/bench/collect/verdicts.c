// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/collect/verdicts.h"

#include "cli/bench/report/report.h"

bool verdict_on_engines(const json_t *findings, FILE *text)
{
	const json_t *host = json_object_get(findings, "host"), *kvm = json_object_get(host, "kvm");
	const json_t *control = json_object_get(kvm, "control"), *engine;
	bool passed = false;
	size_t i;

	if (!json_is_object(kvm)) {
		fputs("it did not run", text);
		return false;
	}
	json_array_foreach(json_object_get(kvm, "engines"), i, engine) {
		if (number_of(engine, "reads"))
			fprintf(text, "with %s, %lld of %lld reads stale; ",
				text_of(engine, "name"), number_of(engine, "stale"),
				number_of(engine, "reads"));
		else
			fprintf(text, "%s is not usable; ", text_of(engine, "name"));
		if (text_is(engine, "name", text_of(kvm, "engine")))
			passed = number_of(engine, "reads") && !number_of(engine, "stale");
	}
	fprintf(text, "without a flush, %lld of %lld", number_of(control, "stale"),
		number_of(control, "reads"));
	if (!number_of(control, "stale"))
		fputs(", so the test proves nothing here", text);
	return passed && number_of(control, "stale");
}

bool verdict_on_driver(const json_t *findings, FILE *text)
{
	const json_t *test = json_object_get(findings, "flushed");
	const json_t *control = json_object_get(findings, "control");
	/* Only the halted CPU is flushed by the hypercall. */
	bool conclusive = number_of(test, "reads") && number_of(test, "hypercalls") &&
			  number_of(control, "stale_halted");
	json_int_t stale = number_of(test, "stale_spinning") + number_of(test, "stale_halted");

	fprintf(text,
		"%lld of %lld reads stale, over %lld hypercalls; without a flush, %lld on the spinning CPU and %lld on the halted one%s",
		stale, number_of(test, "reads"), number_of(test, "hypercalls"),
		number_of(control, "stale_spinning"), number_of(control, "stale_halted"),
		stale || conclusive ? "" : ", so the test proves nothing here");
	return !stale && conclusive;
}

bool verdict_on_host_module(const json_t *findings, FILE *text)
{
	if (text_is(findings, "transport", "kvm"))
		return verdict_on_driver(findings, text);
	fprintf(text, "the module did not serve the guest, whose transport was %s",
		text_of(findings, "transport"));
	return false;
}

bool verdict_on_benchmark(const json_t *findings, FILE *text)
{
	const json_t *results = json_object_get(findings, "results"), *result;
	const char *hooks_off = NULL;
	size_t measured = 0, i;

	json_array_foreach(results, i, result) {
		measured += !json_object_get(result, "error");
		hooks_off = hooks_off ?: hooks_off_state(result);
	}
	fprintf(text, "%zu points have a time, and %zu failed", measured,
		json_array_size(results) - measured);
	if (hooks_off)
		fprintf(text, "; the driver's hugetlb hooks were %s", hooks_off);
	return measured && measured == json_array_size(results) && !hooks_off;
}
