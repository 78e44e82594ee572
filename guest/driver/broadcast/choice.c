// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "broadcast/choice.h"
#include "core/support.h"
#include "transport/hypercall.h"
#include "transport/table.h"

/* A value of the parameter has the bits of the features that it names, and perhaps SPARE_AUTO. */
#define SPARE_AUTO BIT(FEATURE_COUNT)
#define SPARE_ALL                                                                        \
	(BIT(FEATURE_SPARE_KERNEL) | BIT(FEATURE_SPARE_WALK) | BIT(FEATURE_SPARE_TEXT) | \
	 BIT(FEATURE_SPARE_MM))

#define SEPARATORS ", \t\r\n"

static const struct {
	const char *name;
	unsigned long bits;
} spare_words[] = {
	{ "auto", SPARE_AUTO },
	{ "kernel", BIT(FEATURE_SPARE_KERNEL) },
	{ "walk", BIT(FEATURE_SPARE_WALK) },
	{ "text", BIT(FEATURE_SPARE_TEXT) },
	{ "mm", BIT(FEATURE_SPARE_MM) },
	{ "all", SPARE_ALL },
	{ "none", 0 },
};

static unsigned long spare = SPARE_AUTO;

static bool auto_includes(enum feature_id feature, struct reason *why)
{
	struct reason cause;

	/* Those two switches together promise to leave the kernel without any hook. */
	if (!features_get_switch(SWITCH_BATCH) && !features_get_switch(SWITCH_HYPERCALL))
		return refuse(why, false, "spare is auto, and batch and hypercall are 0");
	if (feature == FEATURE_SPARE_TEXT || feature == FEATURE_SPARE_MM)
		return refuse(why, false, "spare is auto, which leaves it out");
	/* Sparing skips the bodies of kernel functions, and a prototype says nothing of a body. */
	if (support_check_reviewed(&cause))
		return refuse(why, false, "spare is auto, and %.130s", cause.text);
	if (feature == FEATURE_SPARE_KERNEL &&
	    hypercall_require(PVFLUSH_FEATURE_CHEAP_FLUSH, "cheap flushes", &cause))
		return refuse(why, false,
			      "spare is auto, and there is no hypercall that is cheaper than IPIs");
	return true;
}

bool spare_names(enum feature_id feature)
{
	return READ_ONCE(spare) & BIT(feature);
}

bool spare_is_chosen(enum feature_id feature, struct reason *why)
{
	if (spare_names(feature))
		return true;
	/* This reason comes first, because it tells that naming text would be in vain. */
	if (feature == FEATURE_SPARE_TEXT && transport_in_use() &&
	    hypercall_require(PVFLUSH_FEATURE_SERIALISE, "serialising flushes", why))
		return false;
	if (READ_ONCE(spare) & SPARE_AUTO)
		return auto_includes(feature, why);
	return refuse(why, false, "the spare parameter leaves it out");
}

static int add_word(const char *word, size_t length, unsigned long *bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(spare_words); i++) {
		if (strlen(spare_words[i].name) == length &&
		    !strncasecmp(word, spare_words[i].name, length)) {
			*bits |= spare_words[i].bits;
			return 0;
		}
	}
	pr_err("spare takes a list of kernel, walk, text, mm, all, none and auto, not '%*pE'\n",
	       (int)length, word);
	return -EINVAL;
}

static int set_spare(const char *text, const struct kernel_param *param)
{
	unsigned long bits = 0;

	text += strspn(text, SEPARATORS);
	do {
		size_t length = strcspn(text, SEPARATORS);
		int error = add_word(text, length, &bits);

		if (error)
			return error;
		text += length + strspn(text + length, SEPARATORS);
	} while (*text);

	WRITE_ONCE(spare, bits);
	features_reconsider();
	return 0;
}

static int get_spare(char *buffer, const struct kernel_param *param)
{
	unsigned long bits = READ_ONCE(spare);
	int length = 0;

	/* "all" is shown as its four kinds. */
	for (size_t i = 0; i < ARRAY_SIZE(spare_words); i++)
		if (is_power_of_2(spare_words[i].bits) && bits & spare_words[i].bits)
			length += sysfs_emit_at(buffer, length, "%s,", spare_words[i].name);
	if (!length)
		return sysfs_emit(buffer, "none\n");

	buffer[length - 1] = '\n';
	return length;
}

static const struct kernel_param_ops spare_ops = { .set = set_spare, .get = get_spare };

module_param_cb(spare, &spare_ops, NULL, 0644);
MODULE_PARM_DESC(spare, "Broadcasts that leave idle CPUs asleep: a list of kernel, walk, text "
			"and mm, or all, none or auto (default)");
