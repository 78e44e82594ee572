# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # The cases are called by name.
# usage: zero.sh PART...
# No page keeps an earlier user's data, and just the pages that are known to be zero are skipped. The
# guest has init_on_alloc=1 and two nodes. The parts are the functions at the end.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh
# shellcheck source=guest/differential/leaks.sh
. ../../../guest/differential/leaks.sh

patch=/sys/kernel/livepatch/live_patch

is_prezeroed() {
	[ "$(cat "$state/zeroed/${pool_files##*/}")" -eq "$(cat "$pool_files/free_hugepages")" ]
}

# In place of the function in leaks.sh, so that each page that can have a mark has one.
settle() {
	drain
	! feature_is_on prezero || wait_until 120 is_prezeroed
}

# check_no_leak CASE [ARGUMENT...]
check_no_leak() {
	"$@" >/tmp/message 2>&1
	check_equal "$setting: $*" "$?$(cat /tmp/message)" 0
}

# check_skipped NAME PAGES COMMAND...
check_skipped() {
	skipped_name=$1 skipped_bytes=$(($2 << 21))
	[ "$pages" = "$page_count" ] || skipped_bytes=$(($2 << 30))
	shift 2
	check_equal "$setting: $skipped_name" "$(rise zero_skipped_bytes "$@")" $skipped_bytes
}

check_each_way_skips() {
	for way in $(available_ways | xargs -n 1 | grep -Ex 'fault|reservation|fallocate|memfd_pin'); do
		must renew_pool
		check_skipped "$way skips each new page" "$page_count" pvflush-soil "$way" "$pages"
		check_skipped "$way skips no used page" 0 pvflush-soil "$way" "$pages"
		must set_pool 0
		overcommit "$page_count"
		check_skipped "$way skips each surplus page" "$page_count" pvflush-soil "$way" "$pages"
		overcommit 0
	done
}

apply_livepatch() {
	insmod "$MODULES/live_patch.ko" function=tlb_remove_table_sync_one &&
		wait_until 120 grep -qx 0 $patch/transition
}

remove_livepatch() {
	put $patch/enabled 0 && wait_until 120 test ! -e $patch && wait_until 120 rmmod live_patch 2>/dev/null
}

# stop_zeroing 0|1: with 1, the allocator zeroes only when it is asked to.
stop_zeroing() {
	must rmmod vmemmap_audit
	must insmod "$MODULES/vmemmap_audit.ko" stop_zeroing="$1"
}

restart_zero_once() {
	write $switches/zero_once 0
	write $switches/zero_once 1
}

# set_hooks 0|1 zero_once|batch|driver|livepatch: in place of the function in leaks.sh.
set_hooks() {
	case $2$1 in
	driver0) rmmod pvflush ;;
	driver1) insmod /pvflush.ko ;;
	livepatch0) apply_livepatch ;;
	livepatch1) remove_livepatch ;;
	*) put "$switches/$2" "$1" ;;
	esac || return
	if [ "$1" = 1 ]; then feature_is_on zero_once; else ! feature_is_on zero_once 2>/dev/null; fi
}

# The parts

small_ways() {
	for on in 0 1; do
		write $hvo $on
		setting="HVO=$on"
		for_each_small_case check_no_leak
	done
}

skipping() {
	for on in 0 1; do
		write $hvo $on
		setting="HVO=$on"
		use_pages 4
		check_each_way_skips
	done

	# Enough pages for workers, and for more than one node of the driver's index.
	use_pages 128
	must renew_pool
	check_skipped "a large grow skips each page" 128 pool_is_zero
	must set_pool 0
}

switching() {
	setting=switches
	use_pages 8
	for cause in zero_once batch driver livepatch; do
		check_no_leak use_without_hooks $cause
	done
	must renew_pool
	restart_zero_once
	check_skipped "no mark outlasts the switch" 0 pool_is_zero
	write $switches/zero_once 0
	must renew_pool
	check_skipped "zero_once=0 skips nothing" 0 pool_is_zero
	write $switches/zero_once 1
	check_fails "ftrace cannot be switched off under the hooks" 1 '' put /proc/sys/kernel/ftrace_enabled 0
	must set_pool 0
}

# As a later kernel might: init_on_alloc was on when zero_once started, but huge pages are exempt.
exempt_kernel() {
	setting='huge pages exempt from init_on_alloc'
	# Freed pages wait on a list of their CPU, so the CPU that soils them must also get them back.
	all_cpus=$(taskset -p $$ | awk '{ print $NF }')
	must taskset -p 1 $$ >/dev/null
	use_pages 8
	stop_zeroing 1
	check_no_leak new_pages fault
	check_no_leak surplus_pages fault
	check_no_leak surplus_pages reservation

	restart_zero_once
	setting=init_on_alloc=0
	check_no_leak new_pages fault
	must renew_pool
	check_skipped "no new page is skipped" 0 pool_is_zero
	use_tracing
	check_equal "$setting: a grow passes no hook of zero_once" \
		"$(grep -Ec '^(enqueue_huge|(only_)?alloc_(fresh|buddy)_huge)' $tracing/enabled_functions)" 0
	must set_pool 0
	stop_zeroing 0
	restart_zero_once
	must taskset -p "$all_cpus" $$ >/dev/null
}

# Here every mark is from prezero, on memory that the allocator has left soiled.
prezeroed_ways() {
	setting='prezero=1, init_on_alloc=0'
	stop_zeroing 1
	restart_zero_once
	write $switches/prezero 1
	use_pages 8
	must renew_pool
	check_skipped "each page is skipped" 8 pool_is_zero
	for_each_small_case check_no_leak
	write $switches/prezero 0
	stop_zeroing 0
	restart_zero_once
}

gigantic_page() {
	setting='1 GiB'
	use_pages 1G
	must set_pool 1
	check_skipped "a new page is skipped" 1 pool_is_zero
	check_skipped "a used page is not" 0 pool_is_zero
	must set_pool 0
	check_no_leak demotion
}

gigantic_ways() {
	for on in 0 1; do
		write $hvo $on
		setting="1 GiB, HVO=$on"
		use_pages 2G
		for way in $(available_ways); do
			check_no_leak new_pages "$way"
			# These two need a spare page, and the kernel takes one of 1 GiB only from the pool.
			case $way in failed_userfaultfd | migration) continue ;; esac
			! kernel_does overcommit_gigantic || check_no_leak surplus_pages "$way"
		done
		must set_pool 0
	done
}

load_driver
check_equal "zero_once is on by default" "$(cat $state/features/zero_once)" on
# Only a kernel that has this function can pin a memfd.
check_equal "the kernel has every way to fill a page" "$(available_ways | grep -vx memfd_pin | wc -w) $(available_ways | grep -cx memfd_pin)" \
	"7 $(grep -c ' T memfd_pin_folios$' /proc/kallsyms)"
for part; do
	"$part"
done
must rmmod pvflush
check_equal "every step in between succeeded" "$(failed_steps)" ""
# Not finish_cleanly, since a livepatch taints the kernel.
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
