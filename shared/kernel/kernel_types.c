// SPDX-License-Identifier: GPL-2.0-only
#include <linux/btf.h>
#include <linux/ctype.h>
#include <linux/err.h>
#include <linux/mutex.h>
#include <linux/static_call.h>
#include <linux/string.h>

#include "shared/kernel/kernel_types.h"

#define NOT_FOUND LONG_MIN

/* Under IBT, an unexported function can be reached only by a direct call, such as a static call. */
typedef struct btf *get_btf_prototype(void);
DEFINE_STATIC_CALL_NULL(pvflush_get_btf, get_btf_prototype);
typedef s32 find_type_prototype(const struct btf *btf, const char *name, u8 kind);
DEFINE_STATIC_CALL_NULL(pvflush_find_type, find_type_prototype);
typedef const char *name_at_prototype(const struct btf *btf, u32 offset);
DEFINE_STATIC_CALL_NULL(pvflush_name_at, name_at_prototype);
typedef s32 find_in_modules_prototype(const char *name, u32 kind, struct btf **btf);
DEFINE_STATIC_CALL_NULL(pvflush_find_in_modules, find_in_modules_prototype);
typedef void put_btf_prototype(struct btf *btf);
DEFINE_STATIC_CALL_NULL(pvflush_put_btf, put_btf_prototype);

/* Stays NULL in a kernel without BTF. The kernel never frees it. */
static struct btf *kernel_btf;
static bool can_search_modules;

/* From open_type() to close_type(), the BTF that has the type: the kernel's, or a module's. */
static DEFINE_MUTEX(open_lock);
static struct btf *open_btf;

int kernel_types_open(unsigned long (*look_up)(const char *name), struct reason *why)
{
	unsigned long get_btf = look_up("bpf_get_btf_vmlinux");
	unsigned long find_type = look_up("btf_find_by_name_kind");
	unsigned long name_at = look_up("btf_name_by_offset");
	unsigned long find_in_modules = look_up("bpf_find_btf_id");
	unsigned long put_btf = look_up("btf_put");
	struct btf *btf;

	if (!IS_ENABLED(CONFIG_DEBUG_INFO_BTF))
		return 0;
	if (!get_btf || !find_type || !name_at)
		return refuse(why, -ENOENT, "the kernel lacks a function that reads BTF");

	static_call_update(pvflush_get_btf, (void *)get_btf);
	static_call_update(pvflush_find_type, (void *)find_type);
	static_call_update(pvflush_name_at, (void *)name_at);
	static_call_update(pvflush_find_in_modules, (void *)find_in_modules);
	static_call_update(pvflush_put_btf, (void *)put_btf);
	can_search_modules = find_in_modules && put_btf;

	btf = static_call(pvflush_get_btf)();
	if (IS_ERR_OR_NULL(btf))
		return refuse(why, -EINVAL, "the kernel cannot read its own BTF");
	kernel_btf = btf;
	return 0;
}

static const struct btf_type *type_at(u32 id)
{
	return btf_type_by_id(open_btf, id);
}

static const char *name_at(u32 offset)
{
	return static_call(pvflush_name_at)(open_btf, offset);
}

/* Returns NULL if there is no such type. Call close_type() in either case. */
static const struct btf_type *open_type(const char *name, u8 kind)
{
	s32 id = static_call(pvflush_find_type)(kernel_btf, name, kind);

	mutex_lock(&open_lock);
	open_btf = kernel_btf;
	if (id < 0 && can_search_modules)
		id = static_call(pvflush_find_in_modules)(name, kind, &open_btf);
	return id < 0 ? NULL : type_at(id);
}

static void close_type(void)
{
	/* bpf_find_btf_id() took a reference, which keeps the BTF even if its module is removed. */
	if (open_btf != kernel_btf)
		static_call(pvflush_put_btf)(open_btf);
	mutex_unlock(&open_lock);
}

/* Prototypes */

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum(text[length]) || text[length] == '_')
		length++;
	return length;
}

static const char *next_token(const char *text)
{
	text = skip_spaces(text);
	while (str_has_prefix(text, "const") == word_length(text) && word_length(text))
		text = skip_spaces(text + word_length(text));
	return text;
}

/* Moves *@text past @tokens, if they come next. */
static bool take(const char **text, const char *tokens)
{
	const char *start = next_token(*text);
	size_t length = str_has_prefix(start, tokens);

	if (!length || (word_length(tokens) && word_length(start + length)))
		return false;
	*text = start + length;
	return true;
}

/* BTF spells integer types as the compiler does, which differs from kernel source. */
static const char *usual_spelling(const char *name)
{
	static const char *const spellings[][2] = {
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long unsigned int", "unsigned long long" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

static bool take_base_type(const char **text, const struct btf_type *type)
{
	const char *name = name_at(type->name_off);

	switch (btf_kind(type)) {
	case BTF_KIND_UNKN:
		return take(text, "void");
	case BTF_KIND_INT:
		return take(text, usual_spelling(name));
	case BTF_KIND_TYPEDEF:
		return take(text, name);
	case BTF_KIND_STRUCT:
	case BTF_KIND_FWD:
		return take(text, "struct") && take(text, name);
	case BTF_KIND_ENUM:
		return take(text, "enum") && take(text, name);
	default:
		return false;
	}
}

static void skip_name(const char **text)
{
	*text = next_token(*text);
	*text += word_length(*text);
}

static bool take_parameters(const char **text, const struct btf_type *prototype);

/* NOLINTBEGIN(misc-no-recursion): a parameter can be a pointer to a function. */
static bool take_type(const char **text, u32 id)
{
	const struct btf_type *type = type_at(id);
	unsigned int stars = 0;
	bool same;

	for (; btf_is_ptr(type) || btf_kind(type) == BTF_KIND_CONST; type = type_at(type->type))
		stars += btf_is_ptr(type);

	if (btf_kind(type) == BTF_KIND_FUNC_PROTO)
		return stars == 1 && take_type(text, type->type) && take(text, "(*)") &&
		       take_parameters(text, type);

	for (same = take_base_type(text, type); same && stars; stars--)
		same = take(text, "*");
	return same;
}

static bool take_parameters(const char **text, const struct btf_type *prototype)
{
	const struct btf_param *parameters = btf_params(prototype);
	u16 count = btf_vlen(prototype);

	if (!take(text, "(") || (!count && !take(text, "void")))
		return false;

	for (u16 i = 0; i < count; i++) {
		if ((i && !take(text, ",")) || !take_type(text, parameters[i].type))
			return false;
		skip_name(text);
	}
	return take(text, ")");
}
/* NOLINTEND(misc-no-recursion) */

static bool is_same_prototype(const char *text, const struct btf_type *prototype)
{
	if (!strcmp(text, ANY_PROTOTYPE))
		return btf_vlen(prototype) <= 6;
	return take_type(&text, prototype->type) && take_parameters(&text, prototype);
}

int kernel_types_check_function(const char *symbol, const char *prototype, struct reason *why)
{
	const struct btf_type *function;
	bool is_same;

	/* BTF leaves out the compiler's clones, such as NAME.part.0. Only tests can check those. */
	if (!kernel_btf || strchr(symbol, '.'))
		return 0;

	function = open_type(symbol, BTF_KIND_FUNC);
	is_same = function && is_same_prototype(prototype, type_at(function->type));
	close_type();
	if (!function)
		return refuse(why, -ENOENT, "the kernel's BTF has no function %s", symbol);
	if (!is_same)
		return refuse(why, -EINVAL, "the kernel's %s is not %s", symbol, prototype);
	return 0;
}

/* Layouts */

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the structure's unnamed members are nested. */
static long offset_of_member(const struct btf_type *type, const char *name)
{
	const struct btf_member *member = btf_members(type);

	for (; member < btf_members(type) + btf_vlen(type); member++) {
		long offset = __btf_member_bit_offset(type, member) / BITS_PER_BYTE;
		const struct btf_type *inner = type_at(member->type);

		if (!strcmp(name_at(member->name_off), name))
			return offset;

		if (!member->name_off && btf_type_is_struct(inner)) {
			long inner_offset = offset_of_member(inner, name);

			if (inner_offset != NOT_FOUND)
				return offset + inner_offset;
		}
	}
	return NOT_FOUND;
}

static long value_of_member(const struct btf_type *type, const char *name)
{
	const struct btf_enum *member = btf_enum(type);

	for (; member < btf_enum(type) + btf_vlen(type); member++)
		if (!strcmp(name_at(member->name_off), name))
			return member->val;
	return NOT_FOUND;
}

static long measure(const struct layout *layout)
{
	const struct btf_type *type = open_type(
		layout->type, layout->kind == LAYOUT_VALUE ? BTF_KIND_ENUM : BTF_KIND_STRUCT);
	long value;

	if (!type)
		value = NOT_FOUND;
	else if (layout->kind == LAYOUT_SIZE)
		value = type->size;
	else if (layout->kind == LAYOUT_OFFSET)
		value = offset_of_member(type, layout->member);
	else
		value = value_of_member(type, layout->member);
	close_type();
	return value;
}

int kernel_types_find_offset(const char *type, const char *member, long *offset, struct reason *why)
{
	*offset = kernel_btf ? measure(&(struct layout){ LAYOUT_OFFSET, type, member }) : NOT_FOUND;
	if (*offset == NOT_FOUND)
		return refuse(why, -ENOENT, "the kernel's BTF has no member %s in %s", member,
			      type);
	return 0;
}

int kernel_types_check_layouts(const struct layout *layouts, struct reason *why)
{
	if (WARN_ON_ONCE(!kernel_btf && IS_ENABLED(CONFIG_DEBUG_INFO_BTF)))
		return refuse(why, -EINVAL, "the kernel's BTF has not been read");
	if (!kernel_btf)
		return 0;

	for (const struct layout *layout = layouts; layout->type; layout++)
		if (measure(layout) != layout->value)
			return refuse(why, -EINVAL, "the kernel's layout of %s differs in %s",
				      layout->type, layout->member);
	return 0;
}
