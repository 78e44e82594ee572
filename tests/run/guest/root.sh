# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest on --root /: root.sh TESTS FILES-PROGRAM SCRATCH [files-only]
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
# shellcheck source=tests/run/guest/lib.sh
. "$1/run/guest/lib.sh"
scratch=$3

[ -n "${4:-}" ] || check_ordinary_system
check_equal "the command starts in the caller's directory" "$PWD" "$scratch/kept"
check_equal "/run has nothing of the host's daemons" "$(find /run -mindepth 2 ! -path '/run/lock/*')" ""
check_files "a share" "$2" "$scratch/shared/operations"

check "the root's files can be changed" sh -c \
	'echo more >>file && chmod 600 file && rm doomed && mv directory moved && touch new /etc/pvflush-test'
check_equal "the guest sees its changes to the root" "$(echo * moved/*) $(xargs <file)" "file moved new moved/inner data more"

check "the guest can remount a read-only share as writable" mount -o remount,rw "$scratch/shared/guarded"
check_fails "the host refuses a write to the remounted share" 1 'Read-only' touch "$scratch/shared/guarded/new"
check "the guest can unmount a read-only share within a writable one" umount "$scratch/shared/guarded"
check_fails "the host refuses a write where the read-only share was unmounted" 1 'Read-only' touch "$scratch/shared/guarded/new"

# The root's tag follows those of the shares.
mkdir /tmp/bare
check "the guest may mount the tree under the overlay as writable" sh -c \
	'mount -t virtiofs -o ro share2 /tmp/bare && mount -o remount,rw /tmp/bare'
cd "/tmp/bare$scratch/kept" || exit
for change in 'touch new' 'truncate -s 0 file' 'chmod 600 file' 'rm doomed' 'mv directory moved'; do
	# shellcheck disable=SC2086 # A command and its arguments.
	check_fails "the host refuses a change to the tree under the overlay: $change" 1 'Read-only' $change
done
check_equal "the host's /dev, /proc and /sys are not served" \
	"$(find /tmp/bare/dev /tmp/bare/proc /tmp/bare/sys -mindepth 1 -maxdepth 1)" ""
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
