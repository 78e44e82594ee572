# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: selftests.sh DIRECTORY [PATTERN...]
# Runs the kernel's selftests, with the pools that its run_vmtests.sh would give them.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

cd "$1" || exit
shift
# shellcheck disable=SC2012,SC2046,SC2048,SC2086 # Patterns, of which the series have different parts.
set -- $(ls -d ${*:-hugepage-* map_hugetlb hugetlb-* hugetlb_[dfm]*} 2>/dev/null)

mkdir -p huge
must mount -t hugetlbfs none huge
must mount -t cgroup2 none /sys/fs/cgroup

# selftest NAME: prints its exit status, and its own counts of passes and failures.
selftest() {
	resize 160
	case $1 in
	# Older versions of these want a file, and say so.
	hugepage-mremap | hugetlb-madvise) ! grep -qi 'usage: %s .*<huge' "$1" || set -- "$1" huge/file ;;
	hugetlb_fault_after_madv | hugetlb_madv_vs_map) resize 1 ;;
	hugetlb-soft-offline) resize 8 ;;
	thuge-gen) echo 4 >$gigantic/nr_hugepages ;;
	esac
	case $1 in
	*.sh) bash "./$1" -cgroup-v2 ;;
	*) "./$1" ${2:+"$2"} ;;
	esac >/tmp/output 2>&1
	echo "status=$? ok=$(grep -cE '^ok|PASS' /tmp/output) failed=$(grep -cE '^not ok|FAIL' /tmp/output)"
	rm -f huge/*
	echo 0 >$gigantic/nr_hugepages
	resize 0
}

# The pages that hugetlb-read-hwpoison poisons stay in the pool, where they would make others skip.
passes=0 batches=0
for name in $(printf '%s\n' "$@" | grep -v hwpoison) $(printf '%s\n' "$@" | grep hwpoison); do
	stock=$(selftest "$name")
	note "$name: $stock"
	[ "${stock%% *}" != status=0 ] || passes=$((passes + 1))

	load_driver
	result=$(selftest "$name")
	batches=$((batches + $(cat $state/batches)))
	must rmmod pvflush
	# One that skips or fails alike shows nothing about the driver, and so counts as no pass.
	if [ "${stock%% *}" = status=0 ] || [ "$result" != "$stock" ]; then
		check_equal "$name gives the same result" "$result" "$stock"
	else
		note "$name passes neither with nor without the driver"
	fi
done
check_between "most of them pass without the driver" $passes $(($# / 2 + 1)) $#
check_between "the driver did the work" $batches $# 1000000
finish_cleanly
