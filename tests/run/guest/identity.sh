# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest on --root /: identity.sh TESTS SCRATCH
# ../identity.test makes the trees. Each file that is named "file" holds its own path.
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"

files='a/file b/file b/nested/file merged/file merged/upper/file bound/file'
count_identities() { stat -c %d:%i "$@" | sort -u | wc -l; }

for tree in root read-only writable; do
	cd "$2/$tree" || exit
	# shellcheck disable=SC2086 # A list of paths.
	{
		check_equal "$tree: each file has its own contents" "$(cat $files | xargs)" "$files"
		check_equal "$tree: no two files or directories have the same device and inode number" \
			"$(count_identities $files . a/. b/. b/nested/. merged/.)" 11
	}
	check_equal "$tree: a hard link has the device and inode number of its file" \
		"$(count_identities a/file a/link) $(count_identities b/file b/link)" "1 1"
	check_equal "$tree: a listing gives the inode number that stat does" \
		"$(find a b -maxdepth 1 -name file -printf '%i\n')" "$(stat -c %i a/file b/file)"
	mkdir "/dev/shm/$tree"
	tar c a b | tar x -C "/dev/shm/$tree"
	check_equal "$tree: tar keeps each file's contents and its hard link" \
		"$(cd "/dev/shm/$tree" && cat a/link b/link | xargs) $(stat -c %h "/dev/shm/$tree/b/file")" \
		"a/file b/file 2"
	check_equal "$tree: a bind mount does not show the mounts below its source" \
		"$(echo b/nested/* alias/nested/*)" "b/nested/file alias/nested/covered"
done

echo added >>"$2/writable/b/file"
mount -o remount,rw "$2/writable/guarded"
mount -o remount,rw "$2/writable/guarded/mounted/." 2>/dev/null
check_fails "the host keeps a mount within a read-only share read-only" 1 Read-only \
	touch "$2/writable/guarded/mounted/new"

# Once the guest has forgotten the changed files, the server may give their node ids to others.
cd "$2/root/many" || exit
for file in changed/*; do echo changed >>"$file"; done
echo 2 >/proc/sys/vm/drop_caches
stat unchanged/* >/dev/null
check_equal "a changed file of the root does not take on the identity of another" \
	"$(count_identities unchanged/* changed/*)" 400
check_equal "changed and unchanged files of the root keep their own contents" \
	"$(cat changed/* | grep -c changed) $(cat unchanged/* | wc -c)" "200 0"
finish
