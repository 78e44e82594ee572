# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# The driver under pvflush-vmm: hypercalls in place of IPIs, the switches, and the fall-back.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

pages=1024
tracing=/sys/kernel/tracing

cycle() {
	resize "$1" && resize 0
}

# Giving back a module's memory flushes kernel addresses that are not hugetlb's.
other_flushes() {
	rmmod vmemmap_audit && insmod "$MODULES/vmemmap_audit.ko"
}

set_switch() {
	echo "$2" >"$switches/$1"
}

stock_ipis=$(rise ipis cycle $pages)
insmod /pvflush.ko route=hugetlb
check_equal "the transport is the hypercall" "$(cat $state/transport)" pvflush
check_equal "the features are on" "$(cat $state/features/flush $state/features/hvo | xargs)" "on on"

cycle $pages
before=$(free_pages)
check_between "a grow takes few hypercalls" "$(rise hypercalls resize $pages)" 1 2
check_equal "the pool is optimised" "$(pool)" "$(idle_pool $pages)"
check_between "it saves 7 pages a huge page" $((pages * 512 - before + $(free_pages))) \
	$((pages * 7 - 400)) $((pages * 7 + 400))
check "huge pages keep their contents" huge-map use 16 "echo 16 >$small/nr_hugepages"
resize $pages
check_between "a shrink takes few hypercalls" "$(rise hypercalls resize 0)" 1 2
check_between "it gives all memory back" $((before - $(free_pages))) -400 400

# Stock 6.12 sends few IPIs to begin with, and waking a task on another CPU is one too.
if is_linux_6_1; then
	check_between "grow and shrink send at most 2% of stock's IPIs" \
		"$(rise ipis cycle $pages)" 0 $((stock_ipis / 50))
fi

overcommit 256
check_between "256 surplus pages take few hypercalls" "$(rise hypercalls huge-map reserve 256)" 2 4
check "pages taken at faults keep their contents" huge-map fault 8
check_equal "the surplus is gone" "$(pool)" "$empty"

check_equal "route=hugetlb leaves other flushes alone" "$(rise hypercalls other_flushes)" 0
set_switch route all
check_between "route=all sends them too" "$(rise hypercalls other_flushes)" 1 1000
set_switch route hugetlb

set_switch batch 0
if is_linux_6_1; then calls=64; else calls=3; fi
check_between "batch=0 makes a hypercall of each stock flush" "$(rise hypercalls cycle 32)" \
	$calls $((calls + 32))
set_switch batch 1
set_switch hypercall 0
check_equal "hypercall=0 makes none" "$(rise hypercalls cycle 32)" 0
check_equal "and says so" "$(cat $state/transport $state/transport_reason | xargs)" \
	"ipi the hypercall parameter is 0"
set_switch hypercall 1

echo 0 >/sys/devices/system/cpu/cpu1/online
check_between "flushes go on with a CPU off line" "$(rise hypercalls cycle 32)" 2 4
echo 1 >/sys/devices/system/cpu/cpu1/online
check "and it can use new huge pages when it is back" taskset 2 huge-map use 4

mount -t tracefs none $tracing
echo 1 >$tracing/events/pvflush/enable
cycle 32
trace=$(cat $tracing/trace)
echo 0 >$tracing/events/pvflush/enable
check_match "flushes are traced" "$trace" "pvflush_flush: start=.* transport=pvflush"
check_match "batches are traced" "$trace" "pvflush_batch: restore order=9 pages=32"
check_equal "nothing fell back" "$(fallbacks)" 0

for mishap in version:hypercall_error address:hypercall_fault; do
	insmod "$MODULES/mishaps.ko" spoil_hypercall="${mishap%:*}"
	echo >$tracing/trace
	echo 1 >$tracing/events/pvflush/pvflush_flush/enable
	check_between "a bad ${mishap%:*} is counted" "$(rise "fallbacks/${mishap#*:}" cycle 32)" 2 4
	echo 0 >$tracing/events/pvflush/pvflush_flush/enable
	check_equal "and every such flush is left to IPIs" \
		"$(grep -o 'transport=.*' $tracing/trace | sort -u)" transport=ipi
	rmmod mishaps
done

set_switch route all
touch /tmp/go-on
while [ -e /tmp/go-on ]; do cycle 300; done &
check "it unloads during resizes" rmmod pvflush
rm /tmp/go-on
wait
insmod /pvflush.ko
resize 64
rmmod pvflush
check_equal "it leaves one key reference a page" "$(audit_value key_references)" 64
resize 0
check_equal "stock code restores its pages" "$(pool)" "$empty"

check_log_is_clean
finish
