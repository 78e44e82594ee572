# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# A driver without hugetlb code under pvflush-vmm. The kernel's own HVO makes the flushes.
# shellcheck source=tests/driver/guest/flushes.sh
. ./flushes.sh

overcommit 64
stock=$(flush_ipis huge-map reserve 64)
check_between "without the driver, a reservation flushes both other CPUs for each page" "$stock" 128 400

must insmod /pvflush.ko route=all
check_equal "the transport is the hypercall" "$(cat $state/transport $state/features/flush | xargs)" \
	"pvflush on"
check_match "batching is off, with a reason" "$(cat $state/features/hvo)" '^off: .+'
check_between "each of the kernel's flushes is a hypercall" "$(rise hypercalls huge-map reserve 64)" 64 200
# route=all interrupts a CPU that happens to be awake.
check_between "and leaves idle CPUs alone" "$(flush_ipis huge-map reserve 64)" 0 $((stock / 4))
check "pages taken at faults keep their contents" huge-map fault 8
resize 64
check_equal "the kernel optimises a pool" "$(pool)" "$(idle_pool 64)"
resize 0
check_equal "and the driver batches nothing" "$(cat $state/batches) $(pool)" "0 $empty"
check_between "other flushes are hypercalls too" "$(rise hypercalls other_flushes)" 1 1000

check_hypercall_switch
check_hot_plug 1 100
check_match "flushes are traced" "$(traced cycle 32)" "pvflush_flush: start=.* transport=pvflush"
check_fallbacks 1 100
check_unloading
check_equal "the pool is empty" "$(pool)" "$empty"
finish_cleanly
