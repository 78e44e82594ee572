# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# A driver without hugetlb code under pvflush-vmm. The kernel's own HVO makes the flushes.
# shellcheck source=tests/driver/guest/flushes.sh
. ./flushes.sh

flushing_work() {
	must huge-map reserve 64
}

overcommit 64
stock=$(flush_ipis flushing_work)
check_between "without the driver, a reservation flushes both other CPUs for each page" "$stock" 128 400

load_watched_driver spare=kernel
check_equal "the transport is the hypercall" "$(cat $state/transport $state/features/flush | xargs)" \
	"pvflush on"
check_match "batching is off, with a reason" "$(cat $state/features/hvo)" '^off: .+'
# Without hugetlb code the hypercall goes only to CPUs that are asleep, and the rest get IPIs.
hypercalls=$(rise hypercalls flushing_work) interrupted=$(flush_ipis flushing_work)
note "a reservation makes $hypercalls hypercalls and $interrupted flush IPIs, and $stock without the driver"
check_between "most of the kernel's flushes are hypercalls" "$hypercalls" 32 200
check_between "the hypercalls leave idle CPUs alone" "$interrupted" 0 $((stock / 2))
check "pages taken at faults keep their contents" huge-map fault 8
resize 64
check_equal "the kernel optimises a pool" "$(pool)" "$(idle_pool 64)"
resize 0
check_equal "the driver batches nothing" "$(cat $state/batches) $(pool)" "0 $empty"
check_between "other flushes are hypercalls too" "$(rise hypercalls other_flushes)" 1 1000

check_hypercall_switch
check_hot_plug 1 200
check_match "flushes are traced" "$(traced flushing_work)" "pvflush_flush: start=.* transport=pvflush"
check_fallbacks 1 200
check_unloading
check_equal "the pool is empty" "$(pool)" "$empty"
finish_cleanly
