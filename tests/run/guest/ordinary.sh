# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest: ordinary.sh TESTS FILES-PROGRAM SCRATCH
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
# shellcheck source=tests/run/guest/lib.sh
. "$1/run/guest/lib.sh"
scratch=$3

check_ordinary_system
check_equal "a directory that was entered through a link is shared" "$(cat file)" data
check_equal "the share is also there under the link's name" "$(cat "$scratch/link/file")" data
check_files "a share" "$2" operations

check_equal "a listing of more files than the server may open is whole" "$(echo many/* | wc -w)" 3000
check_equal "more files than the server may open can be looked up" "$(find many -type f -size 0 2>/dev/null | wc -l)" 3000
check "the share takes a new file after so many look-ups" touch after-many

check_equal "a read-only share can be read" "$(cat "$scratch/fixed/file")" fixed
check_fails "a read-only share cannot be written" 1 'Read-only' touch "$scratch/fixed/new"
check "the guest can remount a read-only share as writable" mount -o remount,rw "$scratch/fixed"
check_fails "the host refuses a write to the remounted share" 1 'Read-only' touch "$scratch/fixed/new"
check "a writable share within a read-only one is writable, though named first" touch "$scratch/fixed/inner/new"
check "a read-only share within a writable one can be unmounted" umount guarded
check_fails "the host refuses a write where the read-only share was unmounted" 1 'Read-only' touch guarded/new

# These two file systems stay mounted and busy, for init to clean up.
mkdir /disk /inner
check "a disk mounts" mount /dev/vda /disk
check "an image on the disk mounts" sh -c 'modprobe loop && mount -o loop /disk/inner.img /inner'
echo kept >/disk/file
sleep 1000 >/inner/busy 2>&1 &
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
