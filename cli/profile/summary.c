// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/summary.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cli/check/kernel.h"
#include "cli/profile/advice.h"
#include "shared/lib/size.h"

#define FORMAT	      1
#define NAMES_PRINTED 3
/* The label of an indented line. */
#define DETAIL "    %-9s"

static size_t utf8_length(unsigned char first_byte)
{
	if (first_byte < 0x80)
		return 1;
	if (first_byte < 0xe0)
		return 2;
	return first_byte < 0xf0 ? 3 : 4;
}

/* The length of the character at @text, or 0 if it is not UTF-8 or would steer a terminal. */
static size_t printable_length(const char *text)
{
	const unsigned char *byte = (const unsigned char *)text;
	size_t length = utf8_length(*byte);
	json_t *valid = json_stringn(text, strnlen(text, length));
	unsigned int code = length == 1 ? *byte : *byte & (0x7fU >> length);

	if (!valid)
		return 0;
	json_decref(valid);
	for (size_t i = 1; i < length; i++)
		code = code << 6 | (byte[i] & 0x3fU);
	/* Controls; then line separators and the marks that reorder text. */
	if (code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	    (code >= 0x2066 && code <= 0x2069))
		return 0;
	return length;
}

/* A process can take any name, so each unsafe byte becomes \xNN. The caller frees the result. */
static char *printable(const char *name)
{
	struct text text;

	text_open(&text);
	while (*name) {
		size_t length = printable_length(name);

		if (length)
			fwrite(name, 1, length, text.stream);
		else
			fprintf(text.stream, "\\x%02x", (unsigned char)*name);
		name += length ?: 1;
	}
	return text_close(&text);
}

static void add_number(json_t *object, const char *key, uint64_t more)
{
	json_object_set_new(object, key, json_integer(number_of(object, key) + (json_int_t)more));
}

/* Adds the sender's counts to the member of @groups that has this name, and returns that. */
static json_t *add_to_group(json_t *groups, const char *raw_name, const struct sender *sender)
{
	char *name = printable(raw_name);
	json_t *group = json_object_get(groups, name);

	if (!group) {
		group = json_pack("{s:s}", "name", name);
		json_object_set_new(groups, name, group);
	}
	add_number(group, "ipis", sender->ipis);
	add_number(group, "woke_idle", sender->woke_idle);
	free(name);
	return group;
}

static void add_process(json_t *processes, const struct sender *sender)
{
	json_t *process = add_to_group(processes, sender->process, sender);
	bool is_one = sender->pid && (!json_object_get(process, "pid") ||
				      number_of(process, "pid") == sender->pid);

	json_object_set_new(process, "pid", is_one ? json_integer(sender->pid) : json_null());
}

static int compare_groups(const void *left, const void *right)
{
	const json_t *one = *(json_t *const *)left, *other = *(json_t *const *)right;
	json_int_t more = number_of(other, "ipis") - number_of(one, "ipis");

	if (more)
		return more > 0 ? 1 : -1;
	return strcmp(text_of(one, "name"), text_of(other, "name"));
}

/* Releases the object @groups, and returns its members as an array, most IPIs first. */
static json_t *largest_first(json_t *groups)
{
	json_t **order = checked(calloc(json_object_size(groups) + 1, sizeof(json_t *)));
	json_t *list = json_array(), *group;
	const char *name;
	size_t count = 0;

	json_object_foreach(groups, name, group)
		order[count++] = group;
	qsort(order, count, sizeof(json_t *), compare_groups);
	for (size_t i = 0; i < count; i++)
		json_array_append(list, order[i]);
	free(order);
	json_decref(groups);
	return list;
}

static json_t *describe_advice(const struct advice *advice)
{
	return json_pack("{s:s?, s:b, s:s}", "switch", *advice->setting ? advice->setting : NULL,
			 "already_on", advice->already_on, "advice", advice->text);
}

static json_t *list_causes(const struct recording *recording, const json_t *kernel)
{
	struct {
		struct tally tally;
		json_t *processes, *functions;
	} sums[CAUSE_COUNT];
	json_t *rows = json_object();

	for (enum cause_id id = 0; id < CAUSE_COUNT; id++)
		sums[id] = (typeof(*sums)){ { 0 }, json_object(), json_object() };

	for (size_t i = 0; i < recording->count; i++) {
		const struct sender *sender = &recording->senders[i];
		enum cause_id id = cause_of(sender);

		sums[id].tally.ipis += sender->ipis;
		sums[id].tally.woke_idle += sender->woke_idle;
		if (id == CAUSE_HVO)
			sums[id].tally.batchable += cause_batchable(sender);
		add_to_group(rows, causes[id].name, sender);
		add_to_group(sums[id].functions, sender->function, sender);
		add_process(sums[id].processes, sender);
	}

	for (enum cause_id id = 0; id < CAUSE_COUNT; id++) {
		struct advice advice = advise(id, &sums[id].tally, kernel, recording);
		json_t *more = describe_advice(&advice);

		add_number(more, "avoidable", advice.avoidable);
		add_number(more, "avoidable_with_hypercall", advice.avoidable_with_hypercall);
		json_object_set_new(more, "processes", largest_first(sums[id].processes));
		json_object_set_new(more, "functions", largest_first(sums[id].functions));
		/* A cause without IPIs has no row. */
		json_object_update(json_object_get(rows, causes[id].name), more);
		json_decref(more);
	}
	return largest_first(rows);
}

/* Sums @key over the causes. *@most, if wanted, is the first cause that has the most of it. */
static json_int_t total_of(const json_t *rows, const char *key, const json_t **most)
{
	const json_t *row, *best = json_array_get(rows, 0);
	json_int_t total = 0;
	size_t i;

	json_array_foreach(rows, i, row) {
		total += number_of(row, key);
		if (number_of(row, key) > number_of(best, key))
			best = row;
	}
	if (most)
		*most = best;
	return total;
}

/* Rounded down, so that 100 means all. */
static json_int_t percent(json_int_t part, json_int_t whole)
{
	return whole ? 100 * part / whole : 0;
}

static bool matters(json_int_t part, json_int_t all, const struct recording *recording)
{
	return is_worthwhile((uint64_t)part, (uint64_t)all, recording->seconds);
}

/* Returns the verdict, and writes the sentence that says it. */
static const char *judge_ipis(const json_t *rows, const json_t *kernel,
			      const struct recording *recording, bool helps_huge_pages,
			      FILE *answer)
{
	const json_t *largest, *best, *best_elsewhere;
	json_int_t ipis = total_of(rows, "ipis", &largest);
	json_int_t here = total_of(rows, "avoidable", &best);
	json_int_t elsewhere = total_of(rows, "avoidable_with_hypercall", &best_elsewhere);
	/*
	 * IPIs that were not seen may have any cause. They lower the share that can be promised,
	 * and too many rule out "beyond help".
	 */
	json_int_t all = MAX(ipis, (json_int_t)recording->interrupts), unseen = all - ipis;
	char whole[64];

	snprintf(whole, sizeof(whole), "%lld IPI%s in %.2f s", all, all == 1 ? "" : "s",
		 recording->seconds);
	if (recording->machine_change) {
		fprintf(answer, "There is no answer: during the profile, %s. Profile again.",
			recording->machine_change);
		return "unknown";
	}
	/* Where most of the gain needs no hypercall, the rest counts towards "helps" too. */
	if (matters(here > elsewhere ? here + elsewhere : here, all, recording)) {
		fprintf(answer,
			"pvflush can avoid up to %lld%% of the %s; the largest gain is %s, with %s.",
			percent(here, all), whole, text_of(best, "name"), text_of(best, "switch"));
		return "helps";
	}
	if (matters(here + elsewhere, all, recording)) {
		fprintf(answer,
			"pvflush could avoid up to %lld%% of the %s, chiefly %s, but that takes %s.",
			percent(here + elsewhere, all), whole, text_of(best_elsewhere, "name"),
			way_to_hypercall(kernel));
		return "needs hypercall";
	}
	if (matters(unseen, all, recording)) {
		fprintf(answer, "%s causes of only %lld%% of the %s were seen.",
			helps_huge_pages ? "The" : "There is no answer: the", percent(ipis, all),
			whole);
		return "unknown";
	}
	if (helps_huge_pages) {
		fprintf(answer, "It could avoid %lld of the %s.", here + elsewhere, whole);
		return "beyond help";
	}

	fprintf(answer, "This is beyond %shelp from pvflush, which could avoid %lld of the %s",
		flag_of(largest, "already_on") ? "further " : "", here + elsewhere, whole);
	if (largest)
		fprintf(answer, "; the largest cause is %s", text_of(largest, "name"));
	fputc('.', answer);
	return "beyond help";
}

/* Writes a sentence for each gain that is worthwhile. Null if the machine used no huge pages. */
static json_t *judge_huge_pages(const json_t *kernel, const struct recording *recording,
				FILE *answer)
{
	const struct huge_pages *pages = &recording->huge_pages;
	const double *seconds = pages->zeroing_seconds;
	double all_seconds =
		seconds[ZEROING_AT_GROW] + seconds[ZEROING_AT_FAULT] + seconds[ZEROING_BY_WORKERS];
	struct advice memory = advise_on_memory(kernel, recording);
	struct advice zeroing = advise_on_zeroing(kernel, recording);

	if (!pages->bytes && all_seconds <= 0)
		return json_null();
	if (memory.avoidable)
		fprintf(answer, "With %s, pvflush would save %.1f MiB on %s of huge pages. ",
			memory.setting, (double)memory.avoidable / MIB,
			size_format(pages->bytes).text);
	if (zeroing.avoidable)
		fprintf(answer, "Zeroing huge pages took %.2f s, which %s shortens. ",
			(double)zeroing.avoidable / 1e9, zeroing.setting);
	return json_pack(
		"{s:I, s:b, s:I, s:f, s:f, s:f, s:o, s:o}", "bytes", (json_int_t)pages->bytes,
		"grew", pages->grew, "hvo_bytes", (json_int_t)pages->hvo_bytes,
		"grow_zeroing_seconds", seconds[ZEROING_AT_GROW], "fault_zeroing_seconds",
		seconds[ZEROING_AT_FAULT], "worker_zeroing_seconds", seconds[ZEROING_BY_WORKERS],
		"memory", describe_advice(&memory), "zeroing", describe_advice(&zeroing));
}

static json_t *accounted_share(json_int_t ipis, const struct recording *recording)
{
	if (!recording->interrupts || recording->interrupts_doubt)
		return json_null();
	return json_real((double)ipis / (double)recording->interrupts);
}

/* KVM's imitation of Hyper-V's flush has a hazard that the guest cannot see. */
static void warn_of_hyperv(const json_t *rows, const json_t *kernel, FILE *answer)
{
	const json_t *row;
	bool is_advised = false;
	size_t i;

	json_array_foreach(rows, i, row)
		is_advised |= strstr(text_of(row, "switch"), "hyperv=1") != NULL;
	if (is_advised && flag_of(kernel, "under_kvm"))
		fputs(" Under KVM, prefer the host module: hyperv=1 corrupts memory on a host without nested paging.",
		      answer);
}

json_t *profile_summarise(const struct recording *recording, json_t *kernel, bool interrupted)
{
	json_t *rows = list_causes(recording, kernel), *profile;
	json_int_t ipis = total_of(rows, "ipis", NULL);
	struct text answer;
	json_t *huge_pages = judge_huge_pages(kernel, recording, text_open(&answer));
	bool helps = ftell(answer.stream) > 0;
	const char *verdict = judge_ipis(rows, kernel, recording, helps, answer.stream);

	warn_of_hyperv(rows, kernel, answer.stream);
	profile = json_pack("{s:i, s:s, s:s, s:s, s:f, s:b}", "format", FORMAT, "pvflush",
			    PACKAGE_VERSION, "answer", text_close(&answer), "verdict",
			    helps ? "helps" : verdict, "seconds", recording->seconds, "interrupted",
			    interrupted);
	add_number(profile, "ipis", (uint64_t)ipis);
	add_number(profile, "interrupts", recording->interrupts);
	json_object_set_new(profile, "accounted", accounted_share(ipis, recording));
	json_object_update_new(profile, json_pack("{s:s?, s:s?}", "interrupts_doubt",
						  recording->interrupts_doubt, "machine_change",
						  recording->machine_change));
	add_number(profile, "lost_events", recording->without_room + recording->nested);
	add_number(profile, "lost_to_full_table", recording->without_room);
	add_number(profile, "unidentified", recording->unidentified);
	json_object_set_new(profile, "huge_pages", huge_pages);
	json_object_set_new(profile, "causes", rows);
	json_object_set(profile, "kernel", kernel);
	free(answer.data);
	return profile;
}

static void print_names(const char *label, const json_t *groups, FILE *stream)
{
	size_t count = json_array_size(groups);

	fprintf(stream, DETAIL, label);
	for (size_t i = 0; i < count && i < NAMES_PRINTED; i++) {
		const json_t *group = json_array_get(groups, i);

		fprintf(stream, "%s%s", i ? ", " : "", text_of(group, "name"));
		if (number_of(group, "pid"))
			fprintf(stream, "[%lld]", number_of(group, "pid"));
		fprintf(stream, " (%lld)", number_of(group, "ipis"));
	}
	if (count > NAMES_PRINTED)
		fprintf(stream, " and %zu more", count - NAMES_PRINTED);
	fputc('\n', stream);
}

static void print_accounts(const json_t *profile, FILE *stream)
{
	json_int_t ipis = number_of(profile, "ipis"), rise = number_of(profile, "interrupts");
	json_int_t without_room = number_of(profile, "lost_to_full_table");
	json_int_t nested = number_of(profile, "lost_events") - without_room;

	if (*text_of(profile, "interrupts_doubt"))
		fprintf(stream, "\n/proc/interrupts cannot confirm that, because %s.\n",
			text_of(profile, "interrupts_doubt"));
	else if (rise)
		fprintf(stream,
			"\nThat accounts for %lld%% of the rise in /proc/interrupts: %lld of %lld.\n",
			percent(ipis, rise), ipis, rise);
	else if (ipis)
		fputs("\n/proc/interrupts did not rise.\n", stream);
	if (without_room)
		fprintf(stream, "Lost events: %lld IPIs found the table full; raise --entries.\n",
			without_room);
	if (nested)
		fprintf(stream, "Lost events: %lld came while their CPU was counting another.\n",
			nested);
	if (number_of(profile, "unidentified"))
		fprintf(stream,
			"IPIs of unknown cause, as the target had already run the call: %lld.\n",
			number_of(profile, "unidentified"));
	if (flag_of(profile, "interrupted"))
		fputs("A signal ended the profile.\n", stream);
}

static void print_huge_pages(const json_t *pages, FILE *stream)
{
	double by_workers = json_number_value(json_object_get(pages, "worker_zeroing_seconds"));

	fprintf(stream, "\nhuge pages: %lld MiB at the most that was seen\n",
		number_of(pages, "bytes") / (json_int_t)MIB);
	fprintf(stream, DETAIL "HVO saves %.1f MiB, once all of them are optimised\n", "memory",
		(double)number_of(pages, "hvo_bytes") / MIB);
	fprintf(stream, DETAIL "%s\n", "pvflush",
		text_of(json_object_get(pages, "memory"), "advice"));
	fprintf(stream, DETAIL "%.2f s of CPU time as pools grew, and %.2f s at faults", "zeroing",
		json_number_value(json_object_get(pages, "grow_zeroing_seconds")),
		json_number_value(json_object_get(pages, "fault_zeroing_seconds")));
	if (by_workers > 0)
		fprintf(stream, "; %.2f s in the driver's threads", by_workers);
	fprintf(stream, "\n" DETAIL "%s\n", "pvflush",
		text_of(json_object_get(pages, "zeroing"), "advice"));
}

void profile_print(const json_t *profile, FILE *stream)
{
	const json_t *row;
	size_t i;

	fprintf(stream, "%s\n", text_of(profile, "answer"));
	if (json_is_object(json_object_get(profile, "huge_pages")))
		print_huge_pages(json_object_get(profile, "huge_pages"), stream);
	json_array_foreach(json_object_get(profile, "causes"), i, row) {
		if (!i)
			fprintf(stream, "\n%-22s%12s%7s%12s\n", "cause", "IPIs", "share",
				"woke idle");
		fprintf(stream, "%-22s%12lld%6lld%%%12lld\n", text_of(row, "name"),
			number_of(row, "ipis"),
			percent(number_of(row, "ipis"), number_of(profile, "ipis")),
			number_of(row, "woke_idle"));
		print_names("from", json_object_get(row, "processes"), stream);
		if (text_is(row, "name", causes[CAUSE_OTHER].name))
			print_names("calls", json_object_get(row, "functions"), stream);
		fprintf(stream, DETAIL "%s\n", "pvflush", text_of(row, "advice"));
	}
	print_accounts(profile, stream);
}
