// SPDX-License-Identifier: GPL-2.0-only
/* An answer describes the guest with the most vCPUs, where IPIs cost most. The tables show all. */
#include "cli/bench/report/answer.h"

#include <stdlib.h>
#include <string.h>

/* Up to this many cases are each described; of more, the best and the worst. */
#define FEW_CASES 2

/* An answer compares the first of these pairs of modes that the results have. */
static const struct question {
	const char *mode, *name;
	const char *reference, *reference_name;
} questions[] = {
	{ "pv", "pvflush", "stock", "the stock kernel" },
	{ "batch", "batching", "stock", "the stock kernel" },
	{ "hypercall", "the hypercall", "stock", "the stock kernel" },
	{ "pv", "pvflush", "off", "HVO off" },
	{ "stock", "HVO on", "off", "HVO off" },
};

/* One phase in one setting, in both of a question's modes. */
struct finding {
	const struct result *result, *reference;
	struct interval speed_up;
};

struct answer {
	const struct table *table;
	const struct question *question;
	struct finding *findings;
	size_t count;
	FILE *stream;
};

static void find_cases(struct answer *answer)
{
	const struct table *table = answer->table;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row], *reference;

		if (strcmp(result->mode, answer->question->mode) != 0)
			continue;
		reference = report_peer(table->report, result, result->phase,
					answer->question->reference);
		if (!reference ||
		    (answer->count && result->vcpus < answer->findings->result->vcpus))
			continue;
		if (answer->count && result->vcpus > answer->findings->result->vcpus)
			answer->count = 0;
		answer->findings[answer->count++] =
			(struct finding){ result, reference, results_ratio(reference, result) };
	}
}

/* Without the hooks, "no difference" would read as a verdict on batching, which did not run. */
static bool cannot_be_judged(const struct finding *finding)
{
	return finding->result->hooks_off && !ratio_differs(finding->speed_up);
}

static void print_speed_up(struct interval ratio, bool with_interval, FILE *stream)
{
	bool faster = ratio.median >= 1;

	if (!ratio_differs(ratio)) {
		fputs("no difference", stream);
		return;
	}
	if (!faster)
		ratio = (struct interval){ 1 / ratio.median, ratio.high ? 1 / ratio.high : 0,
					   ratio.low ? 1 / ratio.low : 0 };
	fprintf(stream, "%.*fx %s", ratio.median < 10 ? 2 : 0, ratio.median,
		faster ? "faster" : "slower");
	if (with_interval && interval_is_known(ratio))
		fprintf(stream, ratio.median < 10 ? " (%.2fx to %.2fx)" : " (%.0fx to %.0fx)",
			ratio.low, ratio.high);
}

static void print_case(const struct answer *answer, const struct finding *finding)
{
	const struct result *result = finding->result, *reference = finding->reference;
	const struct result *batch =
		report_peer(answer->table->report, result, result->phase, "batch");
	FILE *stream = answer->stream;

	fprintf(stream, "\"%s\"", result->phase);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		if (answer->table->varies[setting] && strcmp(result->settings[setting], "-") != 0)
			fprintf(stream, " [%s=%s]", setting_names[setting],
				result->settings[setting]);
	if (cannot_be_judged(finding)) {
		fputs(" cannot be judged", stream);
	} else {
		fputs(ratio_differs(finding->speed_up) ? " is " : " shows ", stream);
		print_speed_up(finding->speed_up, true, stream);
	}
	if (result->hooks_off)
		fputs(" without the hooks", stream);
	fprintf(stream, ": %.3g s against %.3g s, %.0f IPIs against %.0f", result->seconds.median,
		reference->seconds.median, result->ipis.median, reference->ipis.median);
	if (batch && !batch->hooks_off && !strcmp(result->mode, "pv")) {
		fputs("; with batching alone, ", stream);
		print_speed_up(results_ratio(reference, batch), false, stream);
	}
	fputc('.', stream);
}

static void print_many_cases(const struct answer *answer)
{
	const struct finding *best = NULL, *worst = NULL;
	size_t faster = 0, slower = 0, unjudged = 0, equal;

	for (const struct finding *one = answer->findings; one < answer->findings + answer->count;
	     one++) {
		unjudged += cannot_be_judged(one);
		if (!ratio_differs(one->speed_up))
			continue;
		if (one->speed_up.median > 1) {
			faster++;
			if (!best || one->speed_up.median > best->speed_up.median)
				best = one;
		} else {
			slower++;
			if (!worst || one->speed_up.median < worst->speed_up.median)
				worst = one;
		}
	}
	equal = answer->count - faster - slower - unjudged;
	fprintf(answer->stream, " of %zu cases, faster in %zu, slower in %zu", answer->count,
		faster, slower);
	if (equal || !unjudged)
		fprintf(answer->stream, ", and no difference in %zu", equal);
	if (unjudged)
		fprintf(answer->stream, "; %zu cannot be judged without the hooks", unjudged);
	fputc('.', answer->stream);
	if (best) {
		fputs(" At best, ", answer->stream);
		print_case(answer, best);
	}
	if (worst) {
		fputs(" At worst, ", answer->stream);
		print_case(answer, worst);
	}
}

static void print_cases(const struct answer *answer)
{
	const struct result *first = answer->findings->result;

	fprintf(answer->stream, ", %s against %s at %d vCPU%s%s:", answer->question->name,
		answer->question->reference_name, (int)first->vcpus, first->vcpus > 1 ? "s" : "",
		first->emulated ? " (emulated)" : "");
	if (answer->count > FEW_CASES)
		print_many_cases(answer);
	for (size_t i = 0; answer->count <= FEW_CASES && i < answer->count; i++) {
		fputc(' ', answer->stream);
		print_case(answer, &answer->findings[i]);
	}
}

static void print_caveats(const struct answer *answer)
{
	size_t failed = 0, counted = 0, with_pages = 0;
	bool uncertain = false;

	for (size_t i = 0; i < answer->count; i++)
		uncertain |= !interval_is_known(answer->findings[i].speed_up);
	for (size_t row = 0; row < answer->table->row_count; row++) {
		const struct result *result = answer->table->rows[row];

		failed += result->error != NULL;
		counted += json_object_get(result->json, "huge_pages") != NULL;
		with_pages += result_number(result, "huge_pages") > 0;
	}
	if (uncertain)
		fputs(" There are too few rounds to tell that from noise.", answer->stream);
	if (counted && !with_pages)
		fputs(" The command made the kernel allocate or free no huge page, so HVO played no part.",
		      answer->stream);
	if (failed)
		fprintf(answer->stream, " %zu of %zu points FAILED.", failed,
			answer->table->row_count);
}

/* One sentence for each kernel and reason, over all rows: the cases cover only the largest guest. */
static void print_hooks_off(const struct table *table, FILE *stream)
{
	json_t *printed = json_object();

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		char *sentence;

		if (!result->hooks_off)
			continue;
		sentence = format_text(
			"NOT BATCHED: on kernel %s, the driver's hugetlb hooks were %s. ",
			result->settings[SETTING_KERNEL], result->hooks_off);
		if (!json_object_get(printed, sentence))
			fputs(sentence, stream);
		json_object_set_new_nocheck(printed, sentence, json_true());
		free(sentence);
	}
	json_decref(printed);
}

static char *answer_table(const struct table *table)
{
	struct text text;
	struct answer answer = { .table = table,
				 .findings =
					 checked(calloc(table->row_count, sizeof(struct finding))),
				 .stream = text_open(&text) };

	for (size_t i = 0; i < ARRAY_SIZE(questions) && !answer.count; i++) {
		answer.question = &questions[i];
		find_cases(&answer);
	}
	print_hooks_off(table, answer.stream);
	fputs(table->rows[0]->workload, answer.stream);
	if (answer.count)
		print_cases(&answer);
	else
		fputs(" has no two modes to compare.", answer.stream);
	print_caveats(&answer);
	free(answer.findings);
	return text_close(&text);
}

/* Only a file from "pvflush collect" has steps. */
static void add_steps(const json_t *run, struct strings *answers)
{
	const json_t *step;
	size_t i;

	json_array_foreach(json_object_get(run, "steps"), i, step) {
		char *host = member_text(json_object_get(run, "host"), "name");
		char *name = member_text(step, "name"), *summary = member_text(step, "summary");
		bool passed = json_is_true(json_object_get(step, "passed"));

		strings_addf(answers, "The %s on %s %s: %s.", name, host,
			     passed ? "passed" : "did NOT pass", summary);
		free(host);
		free(name);
		free(summary);
	}
}

void answers_add(const struct report *report, struct strings *answers)
{
	for (size_t i = 0; i < json_array_size(report->runs); i++)
		add_steps(json_array_get(report->runs, i), answers);
	for (struct table table = { .report = report }; table_next(&table);) {
		char *answer = answer_table(&table);

		strings_add(answers, answer);
		free(answer);
	}
}
