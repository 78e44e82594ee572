// SPDX-License-Identifier: GPL-2.0-only
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "core/stats.h"
#include "core/support.h"
#include "broadcast/choice.h"
#include "transport/hypercall.h"

static_assert(FEATURE_SPARE_KERNEL + SPARE_MM == FEATURE_SPARE_MM);
static_assert(STAT_SPARED_KERNEL + SPARE_MM == STAT_SPARED_MM);
static_assert(STAT_INTERRUPTED_KERNEL + SPARE_TEXT == STAT_INTERRUPTED_TEXT);

#define SPARE_ALL  (BIT(SPARE_KINDS) - 1)
#define SPARE_AUTO BIT(SPARE_KINDS)

#define SEPARATORS ", \t\r\n"

/* The kinds come first. */
static const struct {
	const char *name;
	unsigned long kinds;
} spare_words[] = {
	[SPARE_KERNEL] = { "kernel", BIT(SPARE_KERNEL) },
	[SPARE_WALK] = { "walk", BIT(SPARE_WALK) },
	[SPARE_TEXT] = { "text", BIT(SPARE_TEXT) },
	[SPARE_MM] = { "mm", BIT(SPARE_MM) },
	{ "all", SPARE_ALL },
	{ "none", 0 },
	{ "auto", SPARE_AUTO },
};

static unsigned long spare = SPARE_AUTO;

static bool auto_includes(enum spare_kind kind, struct reason *why)
{
	struct reason cause;

	/* Those two switches together give the stock kernel back. */
	if (!features_get_switch(SWITCH_BATCH) && !features_get_switch(SWITCH_HYPERCALL))
		return refuse(why, false, "spare is auto, and batch and hypercall are 0");
	if (kind == SPARE_KERNEL && !hypercall_has(PVFLUSH_FEATURE_CHEAP_FLUSH))
		return refuse(why, false,
			      "spare is auto, and there is no hypercall that is cheaper than IPIs");
	if (kind == SPARE_WALK && support_check_series(&cause))
		return refuse(why, false, "spare is auto, and %.130s", cause.text);
	if (kind == SPARE_TEXT || kind == SPARE_MM)
		return refuse(why, false, "spare is auto, which leaves it out");
	return true;
}

bool spare_is_chosen(enum feature_id feature, struct reason *why)
{
	enum spare_kind kind = feature - FEATURE_SPARE_KERNEL;
	unsigned long kinds = READ_ONCE(spare);

	if (kinds & BIT(kind))
		return true;
	if (kinds & SPARE_AUTO)
		return auto_includes(kind, why);
	return refuse(why, false, "the spare parameter leaves it out");
}

static int add_word(const char *word, size_t length, unsigned long *kinds)
{
	for (size_t i = 0; i < ARRAY_SIZE(spare_words); i++) {
		if (strlen(spare_words[i].name) == length &&
		    !strncasecmp(word, spare_words[i].name, length)) {
			*kinds |= spare_words[i].kinds;
			return 0;
		}
	}
	pr_err("spare takes a list of kernel, walk, text, mm, all, none and auto, not '%*pE'\n",
	       (int)length, word);
	return -EINVAL;
}

static int set_spare(const char *text, const struct kernel_param *param)
{
	unsigned long kinds = 0;

	text += strspn(text, SEPARATORS);
	do {
		size_t length = strcspn(text, SEPARATORS);
		int error = add_word(text, length, &kinds);

		if (error)
			return error;
		text += length + strspn(text + length, SEPARATORS);
	} while (*text);

	WRITE_ONCE(spare, kinds);
	features_reconsider();
	return 0;
}

static int get_spare(char *buffer, const struct kernel_param *param)
{
	unsigned long kinds = READ_ONCE(spare);
	int length = 0;

	if (kinds & SPARE_AUTO)
		length += sysfs_emit(buffer, "auto,");
	for (int kind = 0; kind < SPARE_KINDS; kind++)
		if (kinds & BIT(kind))
			length += sysfs_emit_at(buffer, length, "%s,", spare_words[kind].name);
	if (!length)
		return sysfs_emit(buffer, "none\n");

	buffer[length - 1] = '\n';
	return length;
}

static const struct kernel_param_ops spare_ops = { .set = set_spare, .get = get_spare };

module_param_cb(spare, &spare_ops, NULL, 0644);
MODULE_PARM_DESC(spare, "Broadcasts that leave idle CPUs asleep: a list of kernel, walk, text "
			"and mm, or all, none or auto (default)");
