// SPDX-License-Identifier: GPL-2.0-only
#include "cli/domain/disks.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/error.h"

/* Well above what the VMM takes, which has its own message. */
#define MAX_DISKS 256

struct disk {
	xmlNode *node;
	const char *name;
	bool left_out;
};

struct disks {
	struct disk items[MAX_DISKS];
	size_t count;
};

static bool is_virtio(const char *name)
{
	return !strncmp(name, "vd", 2);
}

/* vda, vdb, ..., vdaa, and then those of other buses, so that the former keep their names. */
static int compare_names(const void *left, const void *right)
{
	const char *a = ((const struct disk *)left)->name, *b = ((const struct disk *)right)->name;

	return is_virtio(b) - is_virtio(a) ?: (int)strlen(a) - (int)strlen(b) ?: strcmp(a, b);
}

static int list_disks(struct document *document, struct disks *disks, struct error *error)
{
	xmlNode *node = document_find(document, document->root, "devices/disk");

	for (; node; node = document_find(document, node, "following-sibling::disk[1]")) {
		const char *name = document_take(document, node, "target/@dev");

		if (!name)
			return document_refuse(error, document, node,
					       "the <disk> has no <target dev='...'>");
		if (disks->count == MAX_DISKS)
			return document_refuse(error, document, node, "there are over %d disks",
					       MAX_DISKS);
		disks->items[disks->count++] = (struct disk){ .node = node, .name = name };
	}
	qsort(disks->items, disks->count, sizeof(disks->items[0]), compare_names);
	return 0;
}

/* Whether the guest would see other bytes than under libvirt; if so, it says why. */
static bool leave_out(struct document *document, const struct disk *disk, const char *path)
{
	static const struct {
		const char *path;
		const char *cause;
	} obstacles[] = {
		{ "@type[. != 'file' and . != 'block']",
		  "it is neither a file nor a block device" },
		{ ".//encryption", "it is encrypted" },
		{ "source/slices", "it is a slice of its file" },
		{ "backingStore/*", "it has a backing store" },
	};
	const char *format = document_take(document, disk->node, "driver/@type") ?: "raw";
	const char *cause = NULL;

	for (size_t i = 0; !cause && i < ARRAY_SIZE(obstacles); i++)
		if (document_find(document, disk->node, obstacles[i].path))
			cause = obstacles[i].cause;
	if (!cause && !path)
		cause = "it has no source";
	if (!cause && !fnmatch("*,r[ow]", path, 0))
		cause = "its file's name ends like an option of --disk";

	if (cause)
		document_notice(document, disk->node, "ignoring the disk %s: %s", disk->name,
				cause);
	else if (strcmp(format, "raw") != 0)
		document_notice(document, disk->node,
				"ignoring the disk %s: %s is %s, not raw (qemu-img convert -O raw)",
				disk->name, path, format);
	else
		return false;
	document_take_all(document, disk->node, ".");
	return true;
}

static bool is_read_only(struct document *document, const struct disk *disk)
{
	if (document_find(document, disk->node, "transient")) {
		document_notice(document, disk->node,
				"the disk %s is read-only, because <transient> cannot be honoured",
				disk->name);
		return true;
	}
	return document_find(document, disk->node, "readonly | @device[. = 'cdrom']");
}

/* The guest names disks by their order. What it writes for one must not land on another. */
static int check_name(struct document *document, const struct disks *disks, const struct disk *disk,
		      size_t position, bool read_only, struct error *error)
{
	const char name[] = { 'v', 'd', (char)('a' + position), '\0' };

	if (position > 'z' - 'a' || !strcmp(name, disk->name))
		return 0;

	for (size_t i = 0; !read_only && i < disks->count; i++)
		if (disks->items[i].left_out && !strcmp(disks->items[i].name, name))
			return document_refuse(
				error, document, disk->node,
				"the disk %s would take the place of %s, and its writes; convert or remove %s",
				disk->name, name, name);
	document_notice(document, disk->node, "the disk %s appears as the virtio disk /dev/%s",
			disk->name, name);
	return 0;
}

int domain_read_disks(struct document *document, struct vm_config *vm, struct error *error)
{
	struct disks disks = { 0 };
	int failed = list_disks(document, &disks, error);

	for (size_t i = 0; !failed && i < disks.count; i++) {
		struct disk *disk = &disks.items[i];
		const char *path =
			document_take(document, disk->node, "source/@file | source/@dev");
		bool read_only;

		disk->left_out = leave_out(document, disk, path);
		if (disk->left_out)
			continue;

		read_only = is_read_only(document, disk);
		failed = check_name(document, &disks, disk, vm->disk_count, read_only, error);
		failed = failed ?:
				  vm_config_add_disk(vm, (struct disk_option){ path, read_only },
						     error);
		document_take_all(
			document, disk->node,
			"@type | @device[. != 'lun'] | driver/@name | source/@index | target/@bus | "
			"readonly | transient | backingStore | address | alias");
	}
	return failed;
}
