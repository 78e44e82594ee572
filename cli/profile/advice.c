// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/advice.h"

#include <sys/param.h>

#include "cli/check/kernel.h"

#define SAY(advice, ...) snprintf((advice)->text, sizeof((advice)->text), __VA_ARGS__)

#define NOT_REVIEWED "this kernel's code has not been reviewed"

#define WORTHWHILE_PERCENT    10
#define WORTHWHILE_PER_SECOND 10
/* Fewer IPIs cost no time that anyone would notice, however short the profile. */
#define WORTHWHILE_IPIS 50

#define WORTHWHILE_BYTES	   (1U << 20)
#define WORTHWHILE_ZEROING_PERCENT 1
#define WORTHWHILE_ZEROING_SECONDS 0.01

#define MACHINE_CHANGED "nothing can be advised, as the machine changed meanwhile"

bool is_worthwhile(uint64_t part, uint64_t whole, double seconds)
{
	return part >= WORTHWHILE_IPIS && 100 * part >= WORTHWHILE_PERCENT * whole &&
	       (double)part >= WORTHWHILE_PER_SECOND * seconds;
}

/* "on", "off: " and why, or "" without the driver. */
static const char *feature_state(const json_t *kernel, const char *feature)
{
	return text_of(driver_member(kernel, "features"), feature);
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

static bool switch_is_zero(const json_t *kernel, const char *name)
{
	const json_t *switches = driver_member(kernel, "parameters");

	return json_object_get(switches, name) && !number_of(switches, name);
}

/* Whether Hyper-V's flush is the only hypercall that is on offer, and is not yet in use. */
static bool needs_hyperv(const json_t *kernel)
{
	return flag_of(kernel, "hyperv_usable") && !flag_of(kernel, "hypercall_offered") &&
	       !driver_feature_is_on(kernel, "flush") && !drivers_refusal(kernel, "hyperv");
}

/* The driver's reason speaks of "this VM" where a loaded host module has refused to serve. */
static bool needs_host_module(const json_t *kernel)
{
	return flag_of(kernel, "under_kvm") && !driver_feature_is_on(kernel, "host_module") &&
	       !strstr(feature_state(kernel, "host_module"), "this VM");
}

const char *way_to_hypercall(const json_t *kernel)
{
	if (!needs_host_module(kernel))
		return "a VMM with pvflush's hypercall";
	if (switch_is_zero(kernel, "host_module"))
		return "the host module, pvflush_host.ko, on the host, and host_module=1 here";
	return "the host module, pvflush_host.ko, on the host";
}

/* The flush feature may also be on through the host module, or through Hyper-V's hypercall. */
static bool has_hypercall(const json_t *kernel)
{
	return driver_feature_is_on(kernel, "flush") || needs_hyperv(kernel) ||
	       (flag_of(kernel, "hypercall_offered") && !drivers_refusal(kernel, "flush"));
}

static const char *how_to_set(const json_t *kernel)
{
	return json_is_object(json_object_get(kernel, "driver")) ? "" : " (load the driver)";
}

/* Batching starts only on a checked or qualified kernel. */
static const char *how_to_qualify(const json_t *kernel)
{
	if (text_is(kernel, "support", "unchecked") && !driver_feature_is_on(kernel, "hvo"))
		return ", after \"pvflush qualify\"";
	return "";
}

static const char *why_batching_is_no_help(const json_t *kernel, bool batchable)
{
	if (driver_feature_is_on(kernel, "hvo"))
		return "batch=1 is already on";
	if (!batchable)
		return "these flushes cannot be batched further";
	return why_no_batches(kernel);
}

/* A write to spare replaces its whole list, so the advice keeps the words that are there. */
static void add_to_spare(struct advice *advice, const char *word, const json_t *kernel)
{
	const json_t *switches = driver_member(kernel, "parameters");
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
	bool batched = driver_feature_is_on(kernel, "hvo");
	bool unused_hypercall = has_hypercall(kernel) && !driver_feature_is_on(kernel, "flush");
	bool batchable = 100 * tally->batchable >= WORTHWHILE_PERCENT * tally->ipis;
	bool mostly_batchable = 2 * tally->batchable >= tally->ipis;

	if (!batched && !no_batches && (unused_hypercall ? mostly_batchable : batchable)) {
		advice->avoidable = unused_hypercall ? tally->ipis : tally->batchable;
		strcpy(advice->setting, "batch=1");
		SAY(advice, "batch=1%s shares flushes and text patches among many huge pages%s%s%s",
		    how_to_set(kernel), how_to_qualify(kernel),
		    mostly_batchable ? "" : "; most of these stand alone, which takes ",
		    mostly_batchable ? "" : way_to_hypercall(kernel));
	} else if (driver_feature_is_on(kernel, "flush")) {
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
		SAY(advice, "nothing here: %s; the rest takes %s",
		    why_batching_is_no_help(kernel, batchable), way_to_hypercall(kernel));
	}
	if (!has_hypercall(kernel))
		advice->avoidable_with_hypercall = tally->ipis - advice->avoidable;
}

static void advise_on_sparing(struct advice *advice, enum cause_id id, const struct tally *tally,
			      const json_t *kernel, const struct recording *recording)
{
	const char *word = causes[id].spare, *why_not;
	bool needs_review = id == CAUSE_TEXT || id == CAUSE_USER_FLUSH;
	bool is_no_cheaper = flag_of(kernel, "hypercall_offered") &&
			     !flag_of(kernel, "hypercall_cheap") &&
			     !driver_feature_is_on(kernel, "host_module");
	char feature[32];

	snprintf(feature, sizeof(feature), "spare_%s", word);
	why_not = drivers_refusal(kernel, feature);
	if (!why_not && needs_review)
		why_not = why_no_reviewed_hooks(kernel);
	advice->already_on = driver_feature_is_on(kernel, feature);

	if (advice->already_on) {
		SAY(advice, "nothing more: spare=%s is already on", word);
	} else if (!tally->woke_idle) {
		SAY(advice, "nothing: the targets were running, and so need their IPIs");
	} else if (id == CAUSE_USER_FLUSH &&
		   !is_worthwhile(tally->woke_idle, tally->ipis, recording->seconds)) {
		/* Unlike the other kinds, spare=mm has a cost whenever a CPU goes to sleep. */
		SAY(advice, "nothing: running CPUs need their IPIs, and too few were idle");
	} else if (id == CAUSE_TEXT && !recording->by_tracepoints) {
		/* The idle code that spare=text needs came to Linux just before the tracepoints. */
		SAY(advice, "nothing here: spare=text takes a newer kernel");
	} else if (id == CAUSE_TEXT && !flag_of(kernel, "hypercall_serialises") &&
		   !driver_feature_is_on(kernel, "host_module")) {
		advice->avoidable_with_hypercall = tally->woke_idle;
		SAY(advice, "nothing here: spare=text takes %s",
		    needs_host_module(kernel) ? way_to_hypercall(kernel) :
						"pvflush's own VMM, from version 0.3 on");
	} else if (id == CAUSE_KERNEL_FLUSH &&
		   (!has_hypercall(kernel) || (is_no_cheaper && needs_host_module(kernel)))) {
		advice->avoidable_with_hypercall = tally->woke_idle;
		SAY(advice, "nothing here: spare=kernel takes %s", way_to_hypercall(kernel));
	} else if (id == CAUSE_KERNEL_FLUSH && is_no_cheaper) {
		SAY(advice, "nothing here: this VMM's hypercall is no cheaper than IPIs");
	} else if (why_not) {
		SAY(advice, "nothing here: spare=%s is off, as %s", word, why_not);
	} else {
		advice->avoidable = tally->woke_idle;
		add_to_spare(advice, word, kernel);
		SAY(advice, "%s%s lets the idle CPUs sleep%s", advice->setting, how_to_set(kernel),
		    tally->woke_idle < tally->ipis ? "; the running ones need their IPIs" : "");
	}
}

/* Puts @setting before the switches of @advice, whose text begins with those. */
static void add_setting(struct advice *advice, const char *setting)
{
	struct advice old = *advice;

	snprintf(advice->setting, sizeof(advice->setting), "%.15s %.47s", setting, old.setting);
	SAY(advice, "%.15s %.300s", setting, old.text);
}

/* Adds the switches without which the flush hypercall, that @advice counts on, would stay off. */
static void add_hypercall_settings(struct advice *advice, enum cause_id id, const json_t *kernel)
{
	if (id != CAUSE_TEXT && needs_hyperv(kernel))
		add_setting(advice, "hyperv=1");
	if (has_hypercall(kernel) && switch_is_zero(kernel, "hypercall") &&
	    !strstr(advice->setting, "hypercall=1"))
		add_setting(advice, "hypercall=1");
}

struct advice advise(enum cause_id id, const struct tally *tally, const json_t *kernel,
		     const struct recording *recording)
{
	struct advice advice = { 0 };

	if (id == CAUSE_HVO && *text_of(kernel, "hvo_fault"))
		SAY(&advice,
		    "nothing: HVO is broken in this kernel; turn it off, or update the kernel");
	else if (recording->machine_change && !causes[id].why_needed)
		SAY(&advice, MACHINE_CHANGED);
	else if (id == CAUSE_HVO)
		advise_on_hvo(&advice, tally, kernel);
	else if (causes[id].spare)
		advise_on_sparing(&advice, id, tally, kernel, recording);
	else
		SAY(&advice, "nothing: %s", causes[id].why_needed);
	if (*advice.setting && (id == CAUSE_HVO || id == CAUSE_KERNEL_FLUSH || id == CAUSE_TEXT))
		add_hypercall_settings(&advice, id, kernel);
	return advice;
}

/* The driver's hugetlb features all follow the switch batch. */
static struct advice with_batch(struct advice advice, const json_t *kernel)
{
	if (*advice.setting && switch_is_zero(kernel, "batch"))
		add_setting(&advice, "batch=1");
	return advice;
}

struct advice advise_on_memory(const json_t *kernel, const struct recording *recording)
{
	const struct huge_pages *pages = &recording->huge_pages;
	uint64_t saved = (uint64_t)json_integer_value(driver_member(kernel, "saved_bytes"));
	uint64_t gain = pages->hvo_bytes - MIN(saved, pages->hvo_bytes);
	struct advice advice = { .already_on = text_is(kernel, "hvo", "on") };

	if (recording->machine_change) {
		SAY(&advice, MACHINE_CHANGED);
	} else if (*text_of(kernel, "hvo_fault") || text_is(kernel, "hvo", "absent")) {
		SAY(&advice, "nothing: this kernel has no working HVO");
	} else if (advice.already_on) {
		SAY(&advice, "nothing more: HVO is already on");
	} else if (why_no_batches(kernel)) {
		SAY(&advice, "nothing here: HVO would be slow, as %s", why_no_batches(kernel));
	} else {
		advice.avoidable = pages->grew || gain >= WORTHWHILE_BYTES ? gain : 0;
		strcpy(advice.setting, "enable_hvo=1");
		SAY(&advice, "enable_hvo=1%s turns HVO on for new and for free pages, in batches%s",
		    how_to_set(kernel), how_to_qualify(kernel));
	}
	return with_batch(advice, kernel);
}

struct advice advise_on_zeroing(const json_t *kernel, const struct recording *recording)
{
	const double *seconds = recording->huge_pages.zeroing_seconds;
	const char *no_zero_once = drivers_refusal(kernel, "zero_once") ?: why_no_hooks(kernel);
	bool prezero_helps = seconds[ZEROING_AT_FAULT] > 0 &&
			     !driver_feature_is_on(kernel, "prezero") &&
			     !drivers_refusal(kernel, "prezero") && !why_no_reviewed_hooks(kernel);
	struct advice advice = { .already_on = driver_feature_is_on(kernel, "zero_once") };
	double waited = seconds[ZEROING_AT_FAULT];

	if (recording->machine_change) {
		SAY(&advice, MACHINE_CHANGED);
	} else if (no_zero_once) {
		SAY(&advice, "nothing here: zero_once is off, as %s", no_zero_once);
	} else if (!advice.already_on) {
		waited += seconds[ZEROING_AT_GROW];
		strcpy(advice.setting, "zero_once=1");
		SAY(&advice, "zero_once=1%s zeroes a new page only once, on several CPUs%s%s",
		    how_to_set(kernel), how_to_qualify(kernel),
		    prezero_helps ? "; prezero=1 also zeroes used pages, in idle time" : "");
	} else if (prezero_helps) {
		strcpy(advice.setting, "prezero=1");
		SAY(&advice, "prezero=1 zeroes used pages in idle time, ahead of their next use");
	} else {
		SAY(&advice, "nothing more: zero_once=1 is already on");
	}
	if (*advice.setting && waited >= WORTHWHILE_ZEROING_SECONDS &&
	    100 * waited >= WORTHWHILE_ZEROING_PERCENT * recording->seconds)
		advice.avoidable = (uint64_t)(waited * 1e9);
	return with_batch(advice, kernel);
}
