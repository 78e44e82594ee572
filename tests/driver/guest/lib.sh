# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034 # The scripts that source this use the variables.
# Shared by the driver's tests, in the guest. ../lib.sh sets $MODULES and $TOOLS.
set -u

# shellcheck source=tests/lib/tap.sh
. ../../lib/tap.sh

PATH=$TOOLS:$PATH
state=/sys/kernel/pvflush
switches=/sys/module/pvflush/parameters
small=/sys/kernel/mm/hugepages/hugepages-2048kB
gigantic=/sys/kernel/mm/hugepages/hugepages-1048576kB
hvo=/proc/sys/vm/hugetlb_optimize_vmemmap
empty='total=0 free=0 reserved=0 surplus=0 optimized=0 plain=0 errors=0'

insmod "$MODULES/vmemmap_audit.ko"
echo 1 >$hvo

is_linux_6_1() {
	uname -r | grep -q '^6\.1\.'
}

# node_pool NODE
node_pool() {
	echo "/sys/devices/system/node/node$1/hugepages/hugepages-2048kB"
}

resize() {
	echo "$1" >$small/nr_hugepages
}

# Surplus pages that could not be freed become persistent, and then go.
empty_pool() {
	resize "$(cat $small/nr_hugepages)"
	resize 0
}

overcommit() {
	echo "$1" >$small/nr_overcommit_hugepages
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
	[ ! -e $state/drain ] || echo 1 >$state/drain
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

# rise COUNTER COMMAND...: by how much the command raises ipis or one of the driver's counters.
rise() {
	case $1 in
	ipis) rise_read=ipis ;;
	*) rise_read="cat $state/$1" ;;
	esac
	shift
	rise_before=$($rise_read)
	"$@" >&2 || echo "failed: $*"
	drain
	echo $(($($rise_read) - rise_before))
}

check_log_is_clean() {
	check_equal "the kernel log is clean" \
		"$(dmesg | grep -E 'BUG|WARNING|Oops|Bad page|corrupted|list_(add|del) |lockup| stall')" ""
	# Out-of-tree and unsigned modules are all that may have tainted it.
	check_equal "nothing else tainted the kernel" $(($(cat /proc/sys/kernel/tainted) & ~0x3000)) 0
}
