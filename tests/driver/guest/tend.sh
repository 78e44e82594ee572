# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: tend.sh PART...
# Runs the functions part_PART below. The guest has booted without HVO, with 200 pages of 2 MiB and
# one of 1 GiB, and with CPUs 0 and 1 and the isolated CPU 2.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh
# shellcheck source=guest/differential/leaks.sh
. ../../../guest/differential/leaks.sh

PATH=$TOOLS/../..:$PATH
pause=/sys/module/pause/parameters
second_cpu=/sys/devices/system/cpu/cpu1/online
small_size=2097152
small_saving=$((7 * 4096))
gigantic_saving=$((4095 * 4096))

# Every count that the kernel shows of its pools.
counts() {
	cat /sys/kernel/mm/hugepages/*/*_hugepages /sys/devices/system/node/node*/hugepages/*/*_hugepages
	grep -hE 'HugePages_|Hugetlb' /proc/meminfo /sys/devices/system/node/node*/meminfo
}

# census optimized|zeroed: the pages of 2 MiB, and of 1 GiB.
census() {
	cat "$state/$1/hugepages-2048kB" "$state/$1/hugepages-1048576kB" | xargs
}

# census_is optimized|zeroed COUNTS
census_is() {
	[ "$(census "$1")" = "$2" ]
}

part_boot_pool() {
	# The first load takes memory that the kernel keeps, for its types and its tracer.
	load_driver
	check_equal "a pool from boot saves nothing without enable_hvo" \
		"$(cat $state/saved_bytes) $(census optimized)" "0 0 0"
	must rmmod pvflush

	counts_before=$(counts) free_before=$(free_pages)
	must insmod /pvflush.ko enable_hvo=1
	saved=$(cat $state/saved_bytes)
	check_equal "when the load returns, saved_bytes counts both pools from boot" \
		"$saved $(census optimized)" "$((200 * small_saving + gigantic_saving)) 200 1"
	check_equal "each pool from boot took one batch" "$(cat $state/batches)" 2
	check_equal "the audit finds the pools from boot optimised" \
		"$(head -n 1 /proc/vmemmap_audit)" "optimized=201 plain=0 errors=0"
	check_equal "the counts of the pools from boot are as before" "$(counts)" "$counts_before"
	check_match "the log says what came on" "$(dmesg)" 'pvflush: turned on: .*hvo .*enable_hvo optimize_pool'
	check_match "the log says how many pages were optimised" "$(dmesg)" 'pvflush: optimised 201 of 201 free'
	must rmmod pvflush
	came_back=$((($(free_pages) - free_before) * 4096 * 100 / saved))
	note "came back: $came_back%"
	check_between "the memory that came back is saved_bytes, within a twentieth" $came_back 95 105

	must insmod /pvflush.ko batch=0
	check_equal "saved_bytes needs no hook, and counts an earlier load's work" "$(cat $state/saved_bytes)" "$saved"
	check "the optimised pool from boot can be used" huge-map use 8
	resize 0
	check_equal "saved_bytes falls with a pool" "$(cat $state/saved_bytes)" $gigantic_saving
	must rmmod pvflush
}

part_switches() {
	for before in 0 1; do
		write $hvo $before
		must insmod /pvflush.ko enable_hvo=1
		sysctls=$(cat $hvo)
		write $switches/enable_hvo 0
		sysctls="$sysctls $(cat $hvo)"
		write $switches/enable_hvo 1
		# As a benchmark does for its stock mode.
		write $switches/batch 0
		write $hvo 1
		write $switches/batch 1
		must rmmod pvflush
		check_equal "enable_hvo=0 and unloading put the sysctl back to $before" \
			"$sysctls $(cat $hvo)" "1 $before $before"
	done

	write $hvo 0
	must insmod /pvflush.ko batch=0
	check_equal "a feature that no one asked for is not refused" "$(cat $state/refused)" ""
	write $switches/enable_hvo 1
	write $switches/prezero 1
	check_equal "refused names what was asked for in vain" "$(cat $state/refused)" "enable_hvo prezero"
	write $switches/enable_hvo 0
	write $switches/prezero 0
	write $switches/hypercall 0
	write $switches/hyperv 1
	write $switches/spare kernel
	check_equal "refused names Hyper-V, and a kind that spare names" "$(cat $state/refused)" "hyperv spare_kernel"
	write $switches/hyperv 0
	write $switches/spare auto
	write $switches/batch 1

	resize 0
	resize 16
	must huge-map use 4 "huge-map reserve 12 'echo 1 >$switches/enable_hvo &&
		cat $state/optimized/hugepages-2048kB $small/resv_hugepages' >/tmp/seen"
	check_equal "reserved pages are optimised, and pages in use are left" "$(xargs </tmp/seen)" "12 12"
	check "pages that were in use are optimised when they come back" \
		wait_until 60 grep -qx 16 $state/optimized/hugepages-2048kB
	check_equal "nothing is refused once it is on" "$(cat $state/refused)" ""
	resize 0
	must rmmod pvflush
}

# skipped_by COMMAND...: how many 2 MiB of zeroing the command is spared. Fails as the command does.
skipped_by() {
	skipped=$(rise zero_skipped_bytes "$@")
	case $skipped in
	failed*) echo failed ;;
	*) echo $((skipped / small_size)) ;;
	esac
}

# check_prezero_spares_faults LABEL
check_prezero_spares_faults() {
	must pvflush-soil fault 16
	must wait_until 60 grep -qx 16 $state/zeroed/hugepages-2048kB
	check_equal "$1: used pages are zero after a pause, and their faults zero nothing" \
		"$(skipped_by pvflush-soil fault 16)" 16
}

# check_prezero_keeps_off NAME BUSY-CPU...
check_prezero_keeps_off() {
	keeps_off_name=$1 hogs=
	shift
	must wait_until 60 grep -qx 16 $state/zeroed/hugepages-2048kB
	for cpu; do
		taskset -c "$cpu" sh -c ": >/tmp/hog$cpu && while :; do :; done" &
		hogs="$hogs $!"
		must wait_until 60 rm "/tmp/hog$cpu" 2>&-
	done
	check_equal "$keeps_off_name" "$(rise zero_ahead_bytes sh -c 'pvflush-soil fault 2 && sleep 1')" 0
	# shellcheck disable=SC2086 # Several words.
	kill $hogs
	check "$keeps_off_name, and goes on once one is idle" \
		wait_until 60 grep -qx 16 $state/zeroed/hugepages-2048kB
}

# A loan that is cut short leaves zero_ahead_bytes with another remainder. How soon that is seen
# depends on the host's speed. A leak in any round fails.
race_with_prezero() {
	cuts=0 remainder=$(($(cat $state/zero_ahead_bytes) % small_size))
	for round in $(seq 1000); do
		[ $cuts -lt $((round <= 100 ? 5 : 1)) ] || break
		usleep $((round * 7919 % 45000))
		pvflush-soil "$(echo fault reservation fallocate | cut -d ' ' -f $((round % 3 + 1)))" 16 || return
		previous=$remainder remainder=$(($(cat $state/zero_ahead_bytes) % small_size))
		cuts=$((cuts + (remainder != previous)))
	done
	[ $cuts -eq 0 ] || echo 'cut short'
}

part_prezero() {
	write $hvo 0
	load_driver
	resize 0
	resize 16
	must pvflush-soil fault 16
	check_equal "prezero is off by default" "$(cat $state/zero_ahead_bytes) $(census zeroed)" "0 0 0"
	# Zeroing 1 GiB takes an emulator long.
	write $gigantic/nr_hugepages 0
	write $switches/prezero 1
	check "prezero zeroes the pages that were free before it" wait_until 60 census_is zeroed "16 0"
	check_equal "zero_ahead_bytes counts them" "$(cat $state/zero_ahead_bytes)" $((16 * small_size))
	check_prezero_spares_faults "without HVO"

	must wait_until 60 census_is zeroed "16 0"
	write $switches/enable_hvo 1
	check_equal "optimising keeps the marks" "$(census optimized) $(census zeroed)" "16 0 16 0"
	check_prezero_spares_faults "with HVO"
	check_equal "the whole pool is there, and zero, for allocations that cut prezero short" \
		"$(race_with_prezero)" 'cut short'
	check_equal "prezero leaves the pool as it was" "$(pool)" "$(idle_pool 16)"
	resize 0
	must rmmod pvflush
}

part_spare_cpus() {
	write $gigantic/nr_hugepages 0
	resize 16
	must insmod /pvflush.ko prezero=1
	check_prezero_keeps_off "prezero keeps off busy and isolated CPUs" 0 1
	write /sys/devices/virtual/workqueue/cpumask 1
	check_prezero_keeps_off "prezero keeps off a CPU that is set aside later" 0
	write /sys/devices/virtual/workqueue/cpumask 3
	must rmmod pvflush
}

has_zeroed_more_than() {
	[ "$(cat $state/zero_ahead_bytes)" -gt "$1" ]
}

part_gigantic_prezero() {
	must insmod /pvflush.ko enable_hvo=1
	resize 0
	write $gigantic/nr_hugepages 1
	must pvflush-soil fault 1G
	write $switches/prezero 1
	until has_zeroed_more_than $((2 * small_size)); do :; done
	check_equal "a 1 GiB page that is partly zeroed is zeroed at its fault" "$(skipped_by pvflush-soil fault 1G)" 0
	must wait_until 300 census_is zeroed "0 1"
	check_equal "a 1 GiB page that was used half-way through is zeroed from its start" \
		"$(skipped_by pvflush-soil fault 1G)" 512
	must rmmod pvflush
}

is_paused() {
	[ "$(cat $pause/paused)" = Y ]
}

# has_waiters COUNT: besides the paused borrower and the write that waits for it, tasks sleep for a lock.
has_waiters() {
	[ "$(cat /proc/[0-9]*/stat 2>&- | grep -c ') D ')" -ge $(($1 + 2)) ]
}

# A task that takes memory off line spins.
intruder_has_ended_or_waits() {
	[ -e /tmp/intruded ] || grep -qs going-offline $memory/memory*/state || has_waiters "${intruders:-1}"
}

# intrude COMMAND...: runs the command while the plain free pages are on loan, and half remapped.
intrude() {
	rm -f /tmp/intruded
	counts >/tmp/counts
	must insmod "$MODULES/pause.ko" name=pvflush-hvo \
		function="$(if_kernel_does batch_resizes memmap_pages_add pvflush:vmemmap_release)"
	write $switches/enable_hvo 1 &
	must wait_until 60 is_paused
	counts | cmp -s - /tmp/counts || echo "the counts have moved"
	# The ninth field has the task's flags, and 0x800 is PF_MEMALLOC.
	[ $(($(cut -d ' ' -f 9 "/proc/$(pidof pvflush-hvo)/stat") & 0x800)) -ne 0 ] || echo "the borrower may reclaim"

	("$@" 2>&-; echo "status=$?" >/tmp/intruded) &
	must wait_until 60 intruder_has_ended_or_waits
	write $pause/paused N
	wait
	write $switches/enable_hvo 0
	must rmmod pause
	cat /tmp/intruded
}

# check_intruder NAME OUTCOME COMMAND...: the outcome is what pool prints afterwards.
check_intruder() {
	intruder_name=$1 intruder_outcome=$2
	shift 2
	first_pfn=$(audit_value first_pfn)
	check_equal "during a loan, $intruder_name" "$(intrude "$@") $(pool)" "status=0 $intruder_outcome"
	empty_pool
}

# poison hard|soft
poison() {
	put "$memory/$1_offline_page" $((first_pfn * 4096))
}

# Pages come from the movable zone first.
offline_pool() {
	put "$memory/memory$((first_pfn / 32768))/state" offline
}

# until_asleep PID: starts no process, which a change of cpuset would hold up.
until_asleep() {
	while read -r _ _ task_state _ <"/proc/$1/stat" && [ "$task_state" != D ]; do :; done
}

# Each of three tasks waits for the one before it, and the last would keep the borrower waiting.
map_and_move_and_unplug() {
	huge-map use 16 &
	mapper=$!
	wait_until 60 has_waiters 1 && mkfifo /tmp/move /tmp/silent || return
	(read -r _ </tmp/move && put /sys/fs/cgroup/first/cgroup.procs $mapper) &
	mover=$!
	(echo >/tmp/move && until_asleep $mover && put $second_cpu 0) &
	unplugger=$!
	until_asleep $unplugger
	# The hot-plug waits for a grace period before it shuts others out.
	# shellcheck disable=SC3045 # BusyBox has -t, and sleep would be a process.
	read -rt 1 _ <>/tmp/silent
	put $pause/paused N && wait $mapper && wait $unplugger && put $second_cpu 1
}

part_intruders() {
	write $gigantic/nr_hugepages 0
	resize 0
	write $hvo 0
	load_driver
	resize 16
	check_intruder "the whole pool can be reserved and used" "$(idle_pool 16)" huge-map use 16
	resize 16
	check_intruder "a shrink frees the pool" "$empty" resize 0

	mkdir -p /tmp/huge
	overcommit 16
	must mount -t hugetlbfs -o min_size=32M none /tmp/huge
	overcommit 0
	check_intruder "the end of a reservation frees its surplus pages" "$empty" umount /tmp/huge
	resize 16
	check_intruder "the whole pool can be faulted" "$(idle_pool 16)" huge-map fault 16

	must mount -t cgroup2 none /sys/fs/cgroup
	write /sys/fs/cgroup/cgroup.subtree_control +cpuset
	must mkdir /sys/fs/cgroup/first
	write /sys/fs/cgroup/first/cpuset.cpus 0
	resize 16
	intruders=3
	check_intruder "a mapping, a change of cpuset and a CPU hot-plug all end" "$(idle_pool 16)" map_and_move_and_unplug
	intruders=1

	resize 16
	check_intruder "a memory error dissolves its page" "$(idle_pool 15)" poison hard
	resize 16
	check_intruder "soft offlining dissolves its page" "$(idle_pool 15)" poison soft
	must make_movable_block >/dev/null
	resize 16
	check_intruder "offlining dissolves the pool" "$empty" offline_pool
	must rmmod pvflush
}

part_demotion() {
	resize 0
	write $gigantic/nr_hugepages 0
	write $hvo 0
	write $gigantic/nr_hugepages 1
	load_driver
	check_intruder "a 1 GiB page can be demoted" "$(idle_pool 512)" put $gigantic/demote 1
	must rmmod pvflush
}

# Optimising needs a little memory before it frees any.
part_full_memory() {
	write $hvo 0
	load_driver
	write $gigantic/nr_hugepages 0
	resize 100000
	read -r size <$small/nr_hugepages
	# This leaves the shell and the hooks enough, but no more than one full batch would take.
	size=$((size - 2))
	resize $size
	write $switches/enable_hvo 1
	check_equal "a pool that fills the memory is optimised, and no process is killed" \
		"$(census optimized) $(grep oom_kill /proc/vmstat)" "$size 0 oom_kill 0"
	resize 0
	must rmmod pvflush
}

write $hvo 0
for part; do
	"part_$part"
done
finish_cleanly
