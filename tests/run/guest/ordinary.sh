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
check_equal "under the link's name too" "$(cat "$scratch/link/file")" data
check_files "a share" "$2" operations

check_equal "a listing of more files than the server may open is whole" "$(echo many/* | wc -w)" 3000
check_equal "each of them can be looked at" "$(find many -type f -size 0 2>/dev/null | wc -l)" 3000
check "and the share still takes new files" touch after-many

check_equal "a read-only share can be read" "$(cat "$scratch/fixed/file")" fixed
check_fails "but not written" 1 'Read-only' touch "$scratch/fixed/new"
check "the guest may call it writable" mount -o remount,rw "$scratch/fixed"
check_fails "and the host still refuses" 1 'Read-only' touch "$scratch/fixed/new"
check "a writable share within it stays so, though named first" touch "$scratch/fixed/inner/new"
check "a read-only share within a writable one can be unmounted" umount guarded
check_fails "and the host still refuses" 1 'Read-only' touch guarded/new

# What is left mounted and busy: a file system, and another in a file of it.
mkdir /disk /inner
check "a disk mounts" mount /dev/vda /disk
check "and an image on it" sh -c 'modprobe loop && mount -o loop /disk/inner.img /inner'
echo kept >/disk/file
sleep 1000 >/inner/busy 2>&1 &
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
