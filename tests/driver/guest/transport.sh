# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# The whole driver under pvflush-vmm: hypercalls in place of IPIs, the switches, and the fall-back.
# shellcheck source=tests/driver/guest/flushes.sh
. ./flushes.sh
# shellcheck source=tests/driver/guest/spare-hypercall.sh
. ./spare-hypercall.sh

pages=1024

flushing_work() {
	cycle 32
}

overcommit 256
stock_ipis=$(rise ipis cycle $pages)
stock_surplus_ipis=$(rise ipis huge-map reserve 256)
check_between "without the driver, a grow and a shrink flush by IPI" "$(flush_ipis cycle 32)" 6 200
check_unchecked_kernel pvflush

load_watched_driver spare=walk
check_equal "the transport is the hypercall" "$(cat $state/transport)" pvflush
check_equal "the features flush and hvo are on" \
	"$(cat $state/features/flush $state/features/hvo | xargs)" "on on"

cycle $pages
before=$(free_pages)
check_between "a grow takes few hypercalls" "$(rise hypercalls resize $pages)" 1 2
check_equal "the pool is optimised" "$(pool)" "$(idle_pool $pages)"
check_between "the pool saves 7 pages a huge page" $((pages * 512 - before + $(free_pages))) \
	$((pages * 7 - 400)) $((pages * 7 + 400))
check "huge pages keep their contents" huge-map use 16 "echo 16 >$small/nr_hugepages"
resize $pages
check_between "a shrink takes few hypercalls" "$(rise hypercalls resize 0)" 1 2
check_between "a shrink gives all memory back" $((before - $(free_pages))) -400 400

check_equal "a grow and a shrink flush no CPU by IPI" "$(flush_ipis cycle $pages)" 0
check_equal "a reservation flushes no CPU by IPI" "$(flush_ipis huge-map reserve 256)" 0
# Waking a task on another CPU is an IPI too, and starting a process takes dozens. So the count of
# all IPIs can be compared with stock's only for work in which stock sends many.
surplus_ipis=$(rise ipis huge-map reserve 256)
note "a reservation sends $surplus_ipis IPIs, and $stock_surplus_ipis without the driver"
check_between "a reservation sends at most a quarter of stock's IPIs of all kinds" \
	"$surplus_ipis" 0 $((stock_surplus_ipis / 4))
kernel_does batch_resizes ||
	check_between "grow and shrink send at most 2% of stock's IPIs" \
		"$(rise ipis cycle $pages)" 0 $((stock_ipis / 50))

check_between "256 surplus pages take few hypercalls" "$(rise hypercalls huge-map reserve 256)" 2 4
check "pages taken at faults keep their contents" huge-map fault 8
check_equal "no surplus page is left" "$(pool)" "$empty"

check_equal "spare=walk leaves flushes other than the vmemmap's alone" "$(rise hypercalls other_flushes)" 0
spare kernel
check_between "spare=kernel makes hypercalls for other flushes too" "$(rise hypercalls other_flushes)" 1 1000
spare walk
check_flushes_wait
check_short_vmemmap_flushes

# A short flush makes no hypercall if it finds both other CPUs awake, and is then traced as "ipi".
set_switch batch 0
calls=$(if_kernel_does batch_resizes 3 64)
hypercalls=$(rise hypercalls traced_work)
check_between "batch=0 passes each stock flush through the hooks" \
	"$(grep -c pvflush_flush: /tmp/trace)" "$calls" $((calls + 32))
check_between "batch=0 makes a hypercall of most stock flushes" "$hypercalls" \
	"$(if_kernel_does batch_resizes 3 48)" $((calls + 32))
set_switch batch 1
check_hypercall_switch
check_hot_plug 2 4

trace=$(traced cycle 32)
check_match "flushes are traced" "$trace" "pvflush_flush: start=.* transport=pvflush"
check_match "batches are traced" "$trace" "pvflush_batch: restore order=9 pages=32"
check_fallbacks 2 4
check_spare_kernel
check_spare_text
spare all
check_unloading

load_driver
resize 64
must rmmod pvflush
check_equal "unloading leaves the pages optimised" "$(pool)" "$(idle_pool 64)"
check_key_references "unloading leaves one key reference a page" 64
resize 0
check_equal "stock code restores the driver's pages" "$(pool)" "$empty"
finish_cleanly
