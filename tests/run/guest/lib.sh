# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Checks that hold in every guest, with or without --root. The caller has sourced tap.sh.

# check_files LABEL PROGRAM DIRECTORY: runs the checks of files.c in a new DIRECTORY.
check_files() {
	results=$(mkdir "$3" && cd "$3" && "$2")
	check_match "$1: all file operations were tried" "$results" '^1\.\.[1-9]'
	check_equal "$1: file operations work as on a local file system" "$(echo "$results" | grep '^not ok')" ""
}

as_nobody() {
	/.pvflush/busybox start-stop-daemon -S -c nobody -n none -a /bin/sh -- -c "$1"
}

check_ordinary_system() {
	check_equal "root has a name" "$(id -un):$(id -gn) $USER" "root:root root"
	check "localhost answers" /.pvflush/busybox ping -c 1 -W 60 localhost
	check "the guest's host name answers" /.pvflush/busybox ping -c 1 -W 60 "$(hostname)"
	check "hugetlbfs is mounted" grep -q ' /dev/hugepages hugetlbfs ' /proc/mounts
	check_equal "HVO is off" "$(cat /proc/sys/vm/hugetlb_optimize_vmemmap)" 0
	check "the root can be pivoted" unshare -m sh -c \
		'mkdir /tmp/new && mount -t tmpfs new /tmp/new && mkdir /tmp/new/old && pivot_root /tmp/new /tmp/new/old'
	check "a user namespace can be made" unshare -U true
	check_equal "the limits on open files are 1024 and 1048576" "$(awk '/open files/ { print $4, $5 }' /proc/self/limits)" \
		"1024 1048576"
	check "any user can write to the public directories" as_nobody \
		'touch /tmp/n /var/tmp/n /run/lock/n /dev/shm/n /dev/hugepages/n'
	check "any user can open a terminal" as_nobody ': </dev/ptmx'
	check "any user can reopen the standard streams" as_nobody ': </dev/stdin >/dev/stdout 2>/dev/fd/2'
	mkdir /tmp/fat
	mount -t vfat /dev/null /tmp/fat 2>/dev/null
	check "the kernel loads a module that it misses" grep -q vfat /proc/filesystems
	check "modprobe finds the driver" sh -c 'rmmod pvflush && modprobe pvflush'
}
