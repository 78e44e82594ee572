// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/advice.h"

#include "cli/check/kernel.h"

#define SAY(advice, ...) snprintf((advice)->text, sizeof((advice)->text), __VA_ARGS__)

#define NOT_REVIEWED "this kernel's code has not been reviewed"

#define WORTHWHILE_PERCENT    10
#define WORTHWHILE_PER_SECOND 10
/* Fewer IPIs cost no time that anyone would notice, however short the profile. */
#define WORTHWHILE_IPIS 50

bool is_worthwhile(uint64_t part, uint64_t whole, double seconds)
{
	return part >= WORTHWHILE_IPIS && 100 * part >= WORTHWHILE_PERCENT * whole &&
	       (double)part >= WORTHWHILE_PER_SECOND * seconds;
}

/* "on", "off: " and why, or "" without the driver. */
static const char *feature_state(const json_t *kernel, const char *feature)
{
	return text_of(json_object_get(json_object_get(kernel, "driver"), "features"), feature);
}

static bool is_on(const json_t *kernel, const char *feature)
{
	return !strcmp(feature_state(kernel, feature), "on");
}

/* Why the loaded driver refuses a feature whatever its switches say, or NULL. */
static const char *drivers_refusal(const json_t *kernel, const char *feature)
{
	const char *state = feature_state(kernel, feature);
	bool by_choice = strstr(state, "parameter") || strstr(state, "spare is auto") ||
			 strstr(state, "spare does not name") || strstr(state, "qualif");

	if (strncmp(state, "off: ", strlen("off: ")) != 0 || by_choice)
		return NULL;
	return state + strlen("off: ");
}

/* Why no hook that depends on the kernel's code can start, even after "pvflush qualify". */
static const char *why_no_hooks(const json_t *kernel)
{
	if (text_is(kernel, "support", "unsupported"))
		return "the driver has no hooks for this kernel series";
	if (text_is(kernel, "support", "faulty"))
		return "a kernel whose HVO is broken cannot be qualified";
	if (text_is(kernel, "support", "needs-review"))
		return NOT_REVIEWED;
	return NULL;
}

/* The same for hooks that skip a function's body, which a pass of "pvflush qualify" leaves off. */
static const char *why_no_reviewed_hooks(const json_t *kernel)
{
	if (text_is(kernel, "support", "unchecked") || text_is(kernel, "support", "qualified"))
		return NOT_REVIEWED;
	return why_no_hooks(kernel);
}

static const char *why_no_batches(const json_t *kernel)
{
	return drivers_refusal(kernel, "hvo") ?: why_no_hooks(kernel);
}

/* The flush feature may also be on through Hyper-V's hypercall. */
static bool has_hypercall(const json_t *kernel)
{
	return is_on(kernel, "flush") ||
	       (flag_of(kernel, "hypercall_offered") && !drivers_refusal(kernel, "flush"));
}

static const char *how_to_set(const json_t *kernel)
{
	return json_is_object(json_object_get(kernel, "driver")) ? "" : " (load the driver)";
}

/* Batching starts only on a checked or qualified kernel. */
static const char *how_to_qualify(const json_t *kernel)
{
	if (text_is(kernel, "support", "unchecked") && !is_on(kernel, "hvo"))
		return ", after \"pvflush qualify\"";
	return "";
}

static const char *why_batching_is_no_help(const json_t *kernel, bool batchable)
{
	if (is_on(kernel, "hvo"))
		return "batch=1 is already on";
	if (!batchable)
		return "these flushes cannot be batched further";
	return why_no_batches(kernel);
}

/* A write to spare replaces its whole list, so the advice keeps the words that are there. */
static void add_to_spare(struct advice *advice, const char *word, const json_t *kernel)
{
	const json_t *switches = json_object_get(json_object_get(kernel, "driver"), "parameters");
	const char *now = *text_of(switches, "spare") ? text_of(switches, "spare") : "auto";
	bool keep = strcmp(now, "none") != 0;

	snprintf(advice->setting, sizeof(advice->setting), "spare=%s%s%s", keep ? now : "",
		 keep ? "," : "", word);
}

/* Where the kernel's code is not reviewed, the flush hooks start only if spare names them. */
static void advise_hypercall(struct advice *advice, const json_t *kernel)
{
	if (why_no_reviewed_hooks(kernel))
		add_to_spare(advice, "kernel", kernel);
	else
		strcpy(advice->setting, "hypercall=1");
	SAY(advice, "%s%s flushes without waking idle CPUs", advice->setting, how_to_set(kernel));
}

static void advise_on_hvo(struct advice *advice, const struct tally *tally, const json_t *kernel)
{
	const char *no_batches = why_no_batches(kernel);
	bool batched = is_on(kernel, "hvo");
	bool unused_hypercall = has_hypercall(kernel) && !is_on(kernel, "flush");
	bool batchable = 100 * tally->batchable >= WORTHWHILE_PERCENT * tally->ipis;
	bool mostly_batchable = 2 * tally->batchable >= tally->ipis;
	const char *rest = "; most of these stand alone, and take a flush hypercall";

	if (!batched && !no_batches && (unused_hypercall ? mostly_batchable : batchable)) {
		advice->avoidable = unused_hypercall ? tally->ipis : tally->batchable;
		strcpy(advice->setting, "batch=1");
		SAY(advice, "batch=1%s shares flushes and text patches among many huge pages%s%s",
		    how_to_set(kernel), how_to_qualify(kernel), mostly_batchable ? "" : rest);
	} else if (is_on(kernel, "flush")) {
		advice->already_on = true;
		SAY(advice, "nothing more: %s already on",
		    batched ? "batch=1 and hypercall=1 are" : "hypercall=1 is");
		return;
	} else if (has_hypercall(kernel)) {
		/* A running CPU still gets its IPI for a short flush. */
		advice->avoidable = tally->woke_idle;
		advise_hypercall(advice, kernel);
	} else {
		advice->already_on = batched;
		SAY(advice, "nothing here: %s; the rest takes a VMM with a flush hypercall",
		    why_batching_is_no_help(kernel, batchable));
	}
	if (!has_hypercall(kernel))
		advice->avoidable_with_hypercall = tally->ipis - advice->avoidable;
}

static void advise_on_sparing(struct advice *advice, enum cause_id id, const struct tally *tally,
			      const json_t *kernel, const struct recording *recording)
{
	const char *word = causes[id].spare, *why_not;
	bool needs_review = id == CAUSE_TEXT || id == CAUSE_USER_FLUSH;
	char feature[32];

	snprintf(feature, sizeof(feature), "spare_%s", word);
	why_not = drivers_refusal(kernel, feature);
	if (!why_not && needs_review)
		why_not = why_no_reviewed_hooks(kernel);
	advice->already_on = is_on(kernel, feature);

	if (advice->already_on) {
		SAY(advice, "nothing more: spare=%s is already on", word);
	} else if (!tally->woke_idle) {
		SAY(advice, "nothing: the targets were running, and so are beyond help");
	} else if (id == CAUSE_USER_FLUSH &&
		   !is_worthwhile(tally->woke_idle, tally->ipis, recording->seconds)) {
		/*
		 * Unlike the other kinds, spare=mm costs something each time that a CPU goes to
		 * sleep.
		 */
		SAY(advice, "nothing: running CPUs are beyond help, and too few were idle");
	} else if (id == CAUSE_TEXT && !recording->by_tracepoints) {
		/* The idle code that spare=text needs came to Linux just before the tracepoints. */
		SAY(advice, "nothing here: spare=text takes a newer kernel");
	} else if (id == CAUSE_TEXT && !flag_of(kernel, "hypercall_serialises")) {
		advice->avoidable_with_hypercall = tally->woke_idle;
		SAY(advice,
		    "nothing here: spare=text takes pvflush's own VMM, from version 0.3 on");
	} else if (id == CAUSE_KERNEL_FLUSH && !has_hypercall(kernel)) {
		advice->avoidable_with_hypercall = tally->woke_idle;
		SAY(advice, "nothing here: spare=kernel takes a VMM with a flush hypercall");
	} else if (id == CAUSE_KERNEL_FLUSH && flag_of(kernel, "hypercall_offered") &&
		   !flag_of(kernel, "hypercall_cheap")) {
		SAY(advice, "nothing here: this VMM's hypercall is no cheaper than IPIs");
	} else if (why_not) {
		SAY(advice, "nothing here: spare=%s is off, as %s", word, why_not);
	} else {
		advice->avoidable = tally->woke_idle;
		add_to_spare(advice, word, kernel);
		SAY(advice, "%s%s lets the idle CPUs sleep%s", advice->setting, how_to_set(kernel),
		    tally->woke_idle < tally->ipis ? "; the running ones are beyond help" : "");
	}
}

struct advice advise(enum cause_id id, const struct tally *tally, const json_t *kernel,
		     const struct recording *recording)
{
	struct advice advice = { 0 };

	if (id == CAUSE_HVO && *text_of(kernel, "hvo_fault"))
		SAY(&advice,
		    "nothing: HVO is broken in this kernel; turn it off, or update the kernel");
	else if (recording->machine_change && !causes[id].why_needed)
		SAY(&advice, "nothing can be advised, as the machine changed meanwhile");
	else if (id == CAUSE_HVO)
		advise_on_hvo(&advice, tally, kernel);
	else if (causes[id].spare)
		advise_on_sparing(&advice, id, tally, kernel, recording);
	else
		SAY(&advice, "nothing: %s", causes[id].why_needed);
	return advice;
}
