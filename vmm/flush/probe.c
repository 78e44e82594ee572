// SPDX-License-Identifier: GPL-2.0-only
/* The report behind "pvflush check". */
#include "vmm/flush/choose.h"

static void print_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c == '"' || *c == '\\')
			fprintf(out, "\\u%04x", *c);
		else
			fputc(*c, out);
	}
	fputc('"', out);
}

static void print_result(FILE *out, const struct selftest_result *result)
{
	fprintf(out, "\"reads\": %u, \"stale\": %u", result->reads, result->stale);
}

/* Finding no stale read is a pass only where the control, which flushes nothing, finds some. */
static const char *weigh(struct verdict *verdict, const struct flush_host *host,
			 const struct selftest_result *control)
{
	if (!verdict->usable)
		return verdict->suspect ? "failed" : "unsuited";
	if (host->is_emulated && host->paging != HOST_PAGING_SHADOW)
		error_set(&verdict->reason,
			  "it runs, but is unproven: the emulator hides lost flushes; try --lab-npt off");
	else if (!control->stale)
		error_set(&verdict->reason,
			  "it runs, but is unproven: no read is stale here even without a flush");
	else
		return "passed";
	return "unproven";
}

static void print_verdict(FILE *out, const char *name, const char *word,
			  const struct verdict *verdict)
{
	fprintf(out, "{\"name\": \"%s\", \"usable\": %s, \"verdict\": \"%s\", \"reason\": ", name,
		verdict->usable ? "true" : "false", word);
	print_string(out, verdict->reason.message);
	fputs(", ", out);
	print_result(out, &verdict->result);
	fputc('}', out);
}

int flush_probe(int kvm_fd, FILE *out, struct error *error)
{
	struct flush_config config = { .kvm_fd = kvm_fd, .vcpu_count = 1 };
	struct flush_host host = host_inspect(kvm_fd);
	struct verdict verdicts[ENGINE_COUNT];
	struct selftest_result control;
	const char *best = "none";

	/* A host that cannot run the control cannot run the engines' tests, which say why. */
	if (selftest_run(kvm_fd, &host, &no_flush_control, &control, error))
		control = (struct selftest_result){ 0 };
	for (int i = ENGINE_COUNT - 1; i >= 0; i--) {
		judge_engine(engines[i], &config, &host, VERDICT_AFRESH, &verdicts[i]);
		if (verdicts[i].usable)
			best = engines[i]->name;
	}

	fprintf(out, "{\"max_vcpus\": %u, \"paging\": \"%s\", \"engine\": \"%s\", \"engines\": [",
		host.max_vcpus, host_paging_name(host.paging), best);
	for (int i = 0; i < ENGINE_COUNT; i++) {
		fputs(i ? ", " : "", out);
		print_verdict(out, engines[i]->name, weigh(&verdicts[i], &host, &control),
			      &verdicts[i]);
	}
	fputs("], \"control\": {", out);
	print_result(out, &control);
	fputs("}}\n", out);
	return fflush(out) ? error_errno(error, "cannot write the report") : 0;
}
