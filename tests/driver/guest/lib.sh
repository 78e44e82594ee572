# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034 # The scripts that source this use the variables.
# Shared by the driver's tests, in the guest. ../lib.sh sets $MODULES and $TOOLS.
set -u

# shellcheck source=tests/lib/tap.sh
. ../../lib/tap.sh
# shellcheck source=tests/lib/kernel.sh
. ../../lib/kernel.sh

PATH=$TOOLS:$TOOLS/../..:$PATH
state=/sys/kernel/pvflush
switches=/sys/module/pvflush/parameters
small=/sys/kernel/mm/hugepages/hugepages-2048kB
gigantic=/sys/kernel/mm/hugepages/hugepages-1048576kB
tracing=/sys/kernel/tracing
hvo=/proc/sys/vm/hugetlb_optimize_vmemmap
empty='total=0 free=0 reserved=0 surplus=0 optimized=0 plain=0 errors=0'

# must COMMAND...: a failure counts even in a pipe, a substitution or the background.
must() {
	"$@" && return
	echo "status $? from: $*" >>/tmp/failed-steps
	return 1
}

# Prints the steps that have failed since the last call.
failed_steps() {
	cat /tmp/failed-steps && : >/tmp/failed-steps
}

put() {
	echo "$2" >"$1"
}

# write FILE VALUE
write() {
	must put "$1" "$2"
}

: >/tmp/failed-steps
must insmod "$MODULES/vmemmap_audit.ko"
write $hvo 1

# feature_is_on NAME
feature_is_on() {
	read -r feature_state <"$state/features/$1" && [ "$feature_state" = on ]
}

# With its hooks off, a test would try only the kernel.
load_driver() {
	must insmod /pvflush.ko && must feature_is_on hvo
}

# node_pool NODE
node_pool() {
	echo "/sys/devices/system/node/node$1/hugepages/hugepages-2048kB"
}

resize() {
	write $small/nr_hugepages "$1"
}

# Surplus pages that could not be freed become persistent, and then go.
empty_pool() {
	resize "$(cat $small/nr_hugepages)"
	resize 0
}

overcommit() {
	write $small/nr_overcommit_hugepages "$1"
}

# audit_value key_references|first_pfn
audit_value() {
	sed -n "s/^$1 //p" /proc/vmemmap_audit
}

# The 2 MiB pool's counters, and the audit of all huge pages.
pool() {
	awk '/^HugePages_/ { n[++i] = $2 } /^optimized/ { audit = $0 }
		END { print "total=" n[1], "free=" n[2], "reserved=" n[3], "surplus=" n[4], audit }' \
		/proc/vmemmap_audit /proc/meminfo
}

# What pool prints for N free, persistent, optimised pages.
idle_pool() {
	echo "total=$1 free=$1 reserved=0 surplus=0 optimized=$1 plain=0 errors=0"
}

drain() {
	[ ! -e $state/drain ] || write $state/drain 1
}

# Small pages that are free, those on the CPUs' own lists included.
free_pages() {
	drain
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "pages" && $2 == "free" { n += $3 } $1 == "count:" { n += $2 } END { print n }' \
		/proc/zoneinfo
}

# Function-call interrupts, which is what kernel TLB flushes count as.
ipis() {
	awk '$1 == "CAL:" { for (i = 2; $i ~ /^[0-9]+$/; i++) n += $i; print n }' /proc/interrupts
}

fallbacks() {
	awk '{ n += $1 } END { print n }' $state/fallbacks/*
}

use_tracing() {
	[ -e $tracing/trace ] || must mount -t tracefs none $tracing
}

# How many functions the driver has hooked. Its hooks are the ftrace callback "redirect".
hooked_functions() {
	grep -c 'redirect.*pvflush' $tracing/enabled_functions
}

# count_calls GROUP [MODULE:]FUNCTION...: has the kernel count calls, which owes nothing to the driver's counters.
count_calls() {
	calls_group=$1
	shift
	use_tracing
	for called; do
		must sh -c "echo p:$calls_group/${calls_group}_${called#*:} $called >>$tracing/kprobe_events"
	done
	write "$tracing/events/$calls_group/enable" 1
}

# calls GROUP
calls() {
	awk -v group="^$1_" '$1 ~ group { n += $2 } END { print n }' $tracing/kprobe_profile
}

# rise COUNTER COMMAND...: by how much the command raises ipis, calls/GROUP or a counter of the driver.
rise() {
	case $1 in
	ipis) rise_read=ipis ;;
	calls/*) rise_read="calls ${1#*/}" ;;
	*) rise_read="cat $state/$1" ;;
	esac
	shift
	rise_before=$($rise_read)
	"$@" >&2 || echo "failed: $*"
	drain
	echo $(($($rise_read) - ${rise_before:?}))
}

# check_key_references NAME COUNT, where the kernel has that key.
check_key_references() {
	! kernel_does alias_heads || check_equal "$1" "$(audit_value key_references)" "$2"
}

check_log_is_clean() {
	check_equal "the kernel log is clean" "$(kernel_complaints)" ""
	# Out-of-tree and unsigned modules are all that may have tainted it.
	check_equal "nothing else tainted the kernel" $(($(cat /proc/sys/kernel/tainted) & ~0x3000)) 0
}

finish_cleanly() {
	check_equal "every step in between succeeded" "$(failed_steps)" ""
	check_log_is_clean
	finish
}
