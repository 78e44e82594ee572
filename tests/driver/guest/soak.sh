# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # The activities are called by name.
# usage: soak.sh SECONDS
# Runs every activity in a loop of its own, all at once. The guest has two nodes and three CPUs,
# and the driver has every switch on.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh
# shellcheck source=guest/differential/leaks.sh
. ../../../guest/differential/leaks.sh

activities='resizing demotion surplus_use soiling pinning hot_plug pressure stressors broadcasts remapping reloading'
# How far these rise is a matter of chance.
noted='spared_kernel spared_walk spared_text spared_mm worker_pages zero_skipped_bytes zero_ahead_bytes'
work=/tmp/soak
ballast=/tmp/ballast
# From an activity that could not do its work this time, for a reason that is no fault.
no_chance=77

# random LIMIT: from 0 to LIMIT - 1.
random() {
	echo $(($(od -An -N2 -tu2 /dev/urandom) % $1))
}

# one_of WORD...
one_of() {
	shift "$(random $#)"
	echo "$1"
}

# excusing PATTERN COMMAND...: a failure with a message that matches is no fault.
excusing() {
	excuse=$1
	shift
	message=$("$@" 2>&1) && return
	echo "$message"
	echo "$message" | grep -Eq "$excuse" && sleep 1 && return $no_chance
}

resizing() {
	random 600 >"$(one_of $small/nr_hugepages /proc/sys/vm/nr_hugepages "$(node_pool 0)/nr_hugepages")"
}

# The first 1 GiB page is reserved at boot. Later ones need a range that is still free. Demoting
# needs memory for vmemmap, which a node under pressure does not have.
demotion() {
	sleep 1
	echo 1 >$gigantic/nr_hugepages || return
	[ "$(cat $gigantic/nr_hugepages)" -gt 0 ] || return $no_chance
	excusing 'Cannot allocate memory$|Out of memory$' sh -c "echo 1 >$gigantic/demote"
}

surplus_use() {
	huge-map reserve $((1 + $(random 200))) && huge-map use 4 && huge-map fault 2
}

# Each page is checked to be zero, and then left soiled for whoever comes next. A full node has no
# page to migrate to, and no surplus page for a fault.
soiling() {
	for way in $(available_ways); do
		excusing 'Bad address$|Cannot allocate memory$|Input/output error$' pvflush-soil "$way" 2 || return
	done
}

pinning() {
	excusing '^/dev/pvflush: No such' "$TOOLS/../gigantic/pin-example"
}

hot_plug() {
	online=/sys/devices/system/cpu/cpu$(one_of 1 2)/online
	echo 0 >"$online" && sleep 1 && echo 1 >"$online" && sleep 2
}

# Fills node 1, so that reclaim and compaction run and vmemmap allocations fail. With node 0 full
# as well, the out-of-memory killer would end the other activities. Some kernels cannot shrink a pool
# that fills its node until something else there is freed, which is what the file is for.
pressure() {
	dd if=/dev/zero of=$ballast/file bs=1M count=4 || return
	echo 100000 >"$(node_pool 1)/nr_hugepages" && sleep 3 && rm $ballast/file &&
		echo 0 >"$(node_pool 1)/nr_hugepages" && sleep 5
}

# Status 3 is from a stressor that could not start, for want of time or memory. One that finds wrong
# data gives 2.
stressors() {
	stress-ng --quiet --verify --timeout 10 --temp-path $work --vm 1 --vm-bytes 16M \
		--mmap 1 --mmap-bytes 2M --mremap 1 --mremap-bytes 2M
	outcome=$?
	[ $outcome -ne 3 ] || return $no_chance
	return $outcome
}

# flip FILE
flip() {
	echo 1 >"$1" && echo 0 >"$1"
}

# One of each kind. cpu_idle has sites in code that the sleepers run.
broadcasts() {
	broadcast-work secret 16 && flip /proc/sys/kernel/sched_schedstats &&
		flip $tracing/events/power/cpu_idle/enable &&
		excusing 'Cannot allocate memory$|temporarily unavailable$' broadcast-work collapse 2
}

# A CPU may go off line under it.
remapping() {
	counts=$(broadcast-work remap-asleep 4 2>&1)
	case $counts in
	'0 '*) ;;
	*'CPU '*': Invalid argument'*) return $no_chance ;;
	*) echo "stale reads and interrupts: $counts" && return 1 ;;
	esac
}

is_at_work() {
	for feature in flush hvo parallel enable_hvo zero_once prezero $spare_features; do
		feature_is_on "$feature" || return
	done
}

load_with_all_switches() {
	insmod /pvflush.ko spare=all enable_hvo=1 prezero=1 hyperv=1 && is_at_work
}

reloading() {
	sleep 4
	switch=$switches/$(one_of batch hypercall zero_once prezero enable_hvo)
	echo 0 >"$switch" && echo 1 >"$switch" && is_at_work || return
	sleep 4
	cat $state/fallbacks/restore_no_memory >>$work/without_memory
	cat $state/batches >>$work/batches
	for counter in hypercalls $noted; do
		cat "$state/$counter" >>"$work/$counter"
	done
	echo none >$switches/spare && echo all >$switches/spare || return
	# An open /dev/pvflush holds the module.
	wait_until 300 rmmod pvflush 2>/dev/null && load_with_all_switches
}

# repeat ACTIVITY: until told to stop, and then a few more times if it has yet to succeed. Leaves
# the number of successes in ACTIVITY.rounds, and what went wrong in ACTIVITY.errors.
repeat() {
	rounds=0 late_tries=10
	while [ ! -e $work/stop ] || { [ $rounds -eq 0 ] && [ $((late_tries -= 1)) -ge 0 ]; }; do
		"$1" >"$work/$1.output" 2>&1
		status=$?
		case $status in
		0) rounds=$((rounds + 1)) && echo "$1" >>$work/progress ;;
		"$no_chance") ;;
		*) echo "status $status: $(cat "$work/$1.output")" >"$work/$1.errors" && break ;;
		esac
	done
	echo $rounds >"$work/$1.rounds"
}

# Should the guest time out, these lines tell a slow one from one that is stuck.
report_progress() {
	while sleep 30; do
		note "at $(cut -d . -f 1 /proc/uptime) s: $(sort $work/progress | uniq -c | xargs)"
		grep -s . $work/*.errors | sed 's/^/# /'
	done
}

# Memory that is free, or that the kernel can account for: in slabs, stacks, page tables and files.
known_pages() {
	echo 3 >/proc/sys/vm/drop_caches
	free=$(free_pages)
	awk -v free="$free" '/^(Slab|KernelStack|PageTables|Percpu|AnonPages|Cached):/ { kib += $2 }
		/^Hugetlb:/ { kib += $2 } END { print free + int(kib / 4) }' /proc/meminfo
}

unreclaimable_slab_pages() {
	awk '$1 == "SUnreclaim:" { print int($2 / 4) }' /proc/meminfo
}

vmstat() {
	awk -v name="$1" '$1 == name { print $2 }' /proc/vmstat
}

# sum FILE
sum() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "$work/$1"
}

mkdir $work $ballast
overcommit 100000
must mount -t tmpfs -o mpol=bind:1 none $ballast
spare_features="spare_kernel spare_walk spare_mm $(if_kernel_does idle_in_noinstr spare_text '')"
must load_with_all_switches
use_tracing
# Or the first tracepoint would enlarge it, and that would look like a leak.
write $tracing/buffer_size_kb 4
check_equal "the transport is the hypercall" "$(cat $state/transport)" pvflush
# The 1 GiB page from boot is optimised, which has saved 4,095 pages.
known_before=$(($(known_pages) - 4095))
slab_before=$(unreclaimable_slab_pages)

touch $work/progress
report_progress &
reporter=$!
(
	for activity in $activities; do
		repeat "$activity" &
	done
	sleep "$1"
	touch $work/stop
	wait
)
kill $reporter

for activity in $activities; do
	note "$activity: $(cat "$work/$activity.rounds") rounds"
	check_between "$activity did its work" "$(cat "$work/$activity.rounds")" 1 1000000000
	check_equal "$activity never failed" "$(cat "$work/$activity.errors" 2>/dev/null)" ""
done
note "restores without memory: $(sum without_memory)"
check_between "the driver batched" "$(sum batches)" 1 1000000000
check_between "the driver made hypercalls" "$(sum hypercalls)" 1 1000000000
for counter in $noted; do
	note "$counter: $(sum "$counter")"
done

drain
check_match "every huge page's vmemmap is right" "$(pool)" 'errors=0$'
write $gigantic/nr_hugepages 0
resize "$(cat $small/nr_hugepages)"
resize 16
# This also ends the references that stock 7.3, with emulated nodes, leaves on the parts of a demoted
# page from the boot. prezero passes over a page that has one.
check "the pages that are left are zero" pvflush-soil fault 16
must wait_until 120 grep -qx 16 "$state/zeroed/${small##*/}"
check_equal "prezero zeroes them again, and their faults zero nothing" "$(rise zero_skipped_bytes pvflush-soil fault 16)" $((16 << 21))
empty_pool
check_equal "the pools can be emptied" "$(pool)" "$empty"
check_between "no page is lost" $((known_before - $(known_pages))) -600 600
check_between "slabs have not grown" $(($(unreclaimable_slab_pages) - slab_before)) -600 600
check_between "pages were pinned" "$(vmstat nr_foll_pin_acquired)" 1 1000000000
check_equal "no pin is left" "$(vmstat nr_foll_pin_acquired)" "$(vmstat nr_foll_pin_released)"
check_equal "nothing was killed for memory" "$(vmstat oom_kill)" 0
must rmmod pvflush
check_key_references "no key reference is left" 0
finish_cleanly
