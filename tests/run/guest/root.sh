# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest on --root /: root.sh TESTS FILES-PROGRAM SCRATCH [files-only]
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
# shellcheck source=tests/run/guest/lib.sh
. "$1/run/guest/lib.sh"
scratch=$3

[ -n "${4:-}" ] || check_ordinary_system
check_equal "it starts in the caller's directory" "$PWD" "$scratch/kept"
check_equal "/run has nothing of the host's daemons" "$(find /run -mindepth 2 ! -path '/run/lock/*')" ""
check_files "a share" "$2" "$scratch/shared/operations"

check "the host's files can be changed" sh -c \
	'echo more >>file && chmod 600 file && rm doomed && mv directory moved && touch new /etc/pvflush-test'
check_equal "and the guest sees that" "$(echo * moved/*) $(xargs <file)" "file moved new moved/inner data more"

check "the guest may call a read-only share writable" mount -o remount,rw "$scratch/shared/guarded"
check_fails "but the host refuses" 1 'Read-only' touch "$scratch/shared/guarded/new"
check "it may unmount that share" umount "$scratch/shared/guarded"
check_fails "and is refused by the share around it" 1 'Read-only' touch "$scratch/shared/guarded/new"

# The root's tag follows those of the shares.
mkdir /tmp/bare
check "the guest may mount the tree under the overlay as writable" sh -c \
	'mount -t virtiofs -o ro share2 /tmp/bare && mount -o remount,rw /tmp/bare'
cd "/tmp/bare$scratch/kept" || exit
for change in 'touch new' 'truncate -s 0 file' 'chmod 600 file' 'rm doomed' 'mv directory moved'; do
	# shellcheck disable=SC2086 # A command and its arguments.
	check_fails "but the host refuses: $change" 1 'Read-only' $change
done
check_equal "the host's /dev, /proc and /sys are not served" \
	"$(find /tmp/bare/dev /tmp/bare/proc /tmp/bare/sys -mindepth 1 -maxdepth 1)" ""
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
