// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/root.h"

#include <dirent.h>
#include <unistd.h>

#include "guest/init/files.h"
#include "shared/protocol/plan.h"
#include "shared/lib/strings.h"

#define NEW_ROOT GUEST_HOME "/root"
#define LAYERS	 GUEST_HOME "/layers"

/*
 * The tree lies above the initramfs, so that a library which came with --copy does not replace the
 * tree's own. redirect_dir lets the tree's directories be renamed. xino would take the high bits of
 * inode numbers, which the file server uses.
 *
 * The last layer is an empty ramfs. It keeps overlayfs from finding the origin of a changed file by
 * its file handle. That handle holds a FUSE node id, which QEMU's virtiofsd gives to another file
 * once the guest has forgotten the first. overlayfs uses no handles of layers that have the same
 * UUID, and both virtiofs and ramfs have the null UUID.
 */
#define OVERLAY_OPTIONS                                                            \
	"lowerdir=" LAYERS "/tree:/:" LAYERS "/empty,upperdir=" LAYERS "/changes," \
	"workdir=" LAYERS "/work,redirect_dir=on,xino=off"

/*
 * The tree's /run describes the daemons of another machine. The guest's has only the
 * directories that packages make there for their users at boot, such as PostgreSQL's.
 */
static int mount_run(struct error *error)
{
	DIR *theirs = opendir(LAYERS "/tree/run");
	int failed = mount_at("run", NEW_ROOT "/run", "tmpfs", 0, "mode=755", error);
	const struct dirent *entry;

	while (!failed && theirs && (entry = readdir(theirs))) {
		char path[PATH_MAX];
		struct stat file;

		snprintf(path, sizeof(path), NEW_ROOT "/run/%s", entry->d_name);
		if (!fstatat(dirfd(theirs), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) &&
		    S_ISDIR(file.st_mode) && !mkdir(path, 0) &&
		    (chown(path, file.st_uid, file.st_gid) || chmod(path, file.st_mode & ALLPERMS)))
			failed = error_errno(error, "cannot make /run/%s", entry->d_name);
	}
	if (theirs)
		closedir(theirs);
	return failed;
}

static int mount_overlay(const char *tag, struct error *error)
{
	struct stat tree;

	if (mount_at("changes", LAYERS, "tmpfs", 0, NULL, error) ||
	    mount_at("empty", LAYERS "/empty", "ramfs", 0, NULL, error) ||
	    mount_at(tag, LAYERS "/tree", "virtiofs", MS_RDONLY, NULL, error))
		return -1;
	if (stat(LAYERS "/tree", &tree) || mkdir(LAYERS "/changes", 0755) ||
	    mkdir(LAYERS "/work", 0755))
		return error_errno(error, "cannot prepare the overlay");

	/*
	 * When an ordinary user serves the tree, the files of the host's root seem to be nobody's.
	 * A set-user-id program such as mount would then run as nobody, even for the guest's root.
	 */
	if (mount_at("root", NEW_ROOT, "overlay", tree.st_uid ? MS_NOSUID : 0, OVERLAY_OPTIONS,
		     error))
		return -1;

	/* Bind mounts keep our driver and GUEST_HOME visible, even if the tree has files of those names. */
	if (!access(GUEST_DRIVER, F_OK) &&
	    mount(GUEST_DRIVER, NEW_ROOT GUEST_DRIVER, NULL, MS_BIND, NULL))
		return error_errno(error, "cannot mount " GUEST_DRIVER);
	if (mount_at(GUEST_HOME, NEW_ROOT GUEST_HOME, NULL, MS_BIND, NULL, error))
		return -1;
	return mount_run(error);
}

int root_enter(const char *tag, struct error *error)
{
	static const char *const moved[] = { "/dev", "/proc", "/sys" };

	if (tag ? mount_overlay(tag, error) : mount_at("/", NEW_ROOT, NULL, MS_BIND, NULL, error))
		return -1;
	if (chdir(NEW_ROOT))
		return error_errno(error, "cannot enter the new root");
	for (size_t i = 0; i < ARRAY_SIZE(moved); i++)
		if (mount_at(moved[i], moved[i] + 1, NULL, MS_MOVE, NULL, error))
			return -1;

	/* The kernel refuses user namespaces in a chroot, unless its root is mounted on "/". */
	if (mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		return error_errno(error, "cannot change the root");
	return 0;
}
