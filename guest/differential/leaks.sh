# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# The test for leaked data, as functions for a throw-away guest that has pvflush-soil on its PATH
# and vmemmap_audit.ko loaded.
#
# Each case soils huge pages in one way, lets them go back to the pool, and then takes every page of
# the pool, which must be zero. A case fails, with a message, if data has leaked or a step has failed.
# Nothing else may use the pools meanwhile.

memory=/sys/devices/system/memory

# use_pages COUNT[G]: the pool for the cases that follow. A way that makes copies needs an even count.
use_pages() {
	pages=$1 page_count=${1%G} pool_files=/sys/kernel/mm/hugepages/hugepages-2048kB
	[ "$pages" = "$page_count" ] || pool_files=/sys/kernel/mm/hugepages/hugepages-1048576kB
}

# Prints the ways of pvflush-soil that this kernel has, but for soft_offline, which uses pages up.
available_ways() {
	echo fault reservation fallocate copy_on_write
	[ ! -e /dev/udmabuf ] || echo memfd_pin
	[ ! -e /proc/sys/vm/unprivileged_userfaultfd ] || echo userfaultfd failed_userfaultfd
	[ ! -e /sys/devices/system/node/node1 ] || echo migration
}

# Runs after each resize, to let background work finish.
settle() {
	[ ! -e /sys/kernel/pvflush/drain ] || echo 1 >/sys/kernel/pvflush/drain
}

# set_pool COUNT
set_pool() {
	echo "$1" >"$pool_files/nr_hugepages" && settle || return
	[ "$(cat "$pool_files/nr_hugepages")" -eq "$1" ] || { echo "the pool cannot have $1 pages" >&2 && false; }
}

# Leaves every page of the pool soiled.
pool_is_zero() {
	pvflush-soil fault "$pages"
}

# The page allocator first hands out what was freed last.
soil_free_memory() {
	set_pool "$page_count" && pool_is_zero && set_pool 0
}

renew_pool() {
	soil_free_memory && set_pool "$page_count"
}

# new_pages WAY
new_pages() {
	renew_pool && pvflush-soil "$1" "$pages" && set_pool "$page_count" && pool_is_zero
}

# surplus_pages WAY: they become persistent while they are in use, and so go to the pool afterwards.
surplus_pages() {
	soil_free_memory && echo "$page_count" >"$pool_files/nr_overcommit_hugepages" || return
	pvflush-soil "$1" "$pages" "echo $page_count >$pool_files/nr_hugepages"
	surplus_status=$?
	echo 0 >"$pool_files/nr_overcommit_hugepages" && [ $surplus_status -eq 0 ] &&
		set_pool "$page_count" && pool_is_zero
}

# set_hooks 0|1 SWITCH
set_hooks() {
	echo "$1" >"/sys/module/pvflush/parameters/$2"
}

# use_without_hooks SWITCH: the pages have marks, and are then soiled while no hook looks.
use_without_hooks() {
	renew_pool && set_hooks 0 "$1" && pvflush-soil copy_on_write "$pages" && set_hooks 1 "$1" && pool_is_zero
}

# A 1 GiB page is used twice, since workers zero it only the second time, and is split. The pools end empty.
demotion() {
	use_pages 1G
	renew_pool && pool_is_zero && pool_is_zero && echo 1 >"$pool_files/demote" || return
	use_pages 512
	pool_is_zero && set_pool 0
}

# The kernel dissolves a free page that is poisoned.
poisoned_free_page() {
	renew_pool && poisoned=$(sed -n 's/^first_pfn //p' /proc/vmemmap_audit) &&
		echo $((poisoned * 4096)) >$memory/hard_offline_page && set_pool "$page_count" && pool_is_zero
}

# Prints a memory block that it has moved to the movable zone, from which huge pages come first.
make_movable_block() {
	for block in $(printf '%s\n' $memory/memory[0-9]* | sort -rV); do
		{ echo offline >"$block/state"; } 2>/dev/null && echo online_movable >"$block/state" &&
			echo "$block" && return
	done
	echo "no memory block can be taken off line" >&2 && false
}

# Taking a block off line dissolves its free pages, and moves the data of the others to new pages.
offlining() {
	set_pool 0 && block=$(make_movable_block) && renew_pool || return
	# A work item frees the old pages if they are optimised, and the block is busy until then. Reading
	# the audit waits for that item.
	offline="echo offline >$block/state"
	pvflush-soil fault "$pages" "{ $offline; } 2>/dev/null || { cat /proc/vmemmap_audit >/dev/null; $offline; }" &&
		echo online_kernel >"$block/state" && set_pool "$page_count" && pool_is_zero
}

# for_each_small_case COMMAND: runs "COMMAND CASE [WAY]" for each case of 2 MiB pages that this kernel has.
for_each_small_case() {
	use_pages 8
	for way in $(available_ways); do
		"$1" new_pages "$way"
		"$1" surplus_pages "$way"
	done
	if [ -e $memory/soft_offline_page ]; then
		"$1" new_pages soft_offline
		"$1" poisoned_free_page
	fi
	[ ! -e $memory/memory0/valid_zones ] || "$1" offlining
	set_pool 0
}
