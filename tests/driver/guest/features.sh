# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: features.sh sound|faulty
# On a sound kernel under pvflush-vmm, every feature comes on and works. On a kernel whose own HVO
# is faulty the driver loads, but keeps HVO and the hugetlb hooks off.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

check_sound() {
	must insmod /pvflush.ko enable_hvo=1 spare=all
	for feature in flush spare_kernel spare_walk spare_text spare_mm hvo enable_hvo parallel zero_once; do
		check_equal "$feature is on" "$(cat $state/features/$feature)" on
	done
	for feature in populate discard; do
		if kernel_does run_in_real_time; then
			check_match "$feature refuses a real-time kernel" "$(cat $state/features/$feature)" '^off: .*real-time'
		else
			check_equal "$feature is on" "$(cat $state/features/$feature)" on
		fi
	done
	# The first grow turns HVO's static key on, and patching the text makes hypercalls too.
	resize 1
	check_between "a grow takes few hypercalls" "$(rise hypercalls resize 64)" 1 2
	check_equal "the pool is optimised" "$(pool)" "$(idle_pool 64)"
	resize 0
	overcommit 64
	check_equal "a reservation and its return are one batch each" "$(rise batches huge-map reserve 64)" 2
	check "pages taken at faults keep their contents" huge-map fault 8
	check_equal "no page is left, and nothing fell back" "$(pool) $(cat $state/fallbacks/hypercall_* | xargs)" "$empty 0 0"
}

check_faulty() {
	must insmod /pvflush.ko enable_hvo=1
	check_match "batching is off, and names the fault" "$(cat $state/features/hvo)" '^off: HVO is broken'
	check_equal "enable_hvo leaves HVO off" "$(cat $hvo)" 0
	use_tracing
	check_equal "no hugetlb function is hooked" "$(grep -Ec 'huge|hpage' $tracing/enabled_functions)" 0
}

write $hvo 0
"check_$1"
must rmmod pvflush
finish_cleanly
