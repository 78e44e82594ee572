# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Livepatches that come before the driver, after it, and at the same time. The guest has three CPUs.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

# By default the driver hooks the first of these, and so never runs the second. A collapse of a
# transparent huge page makes the kernel call the first once, and the second on each other CPU.
hooked=tlb_remove_table_sync_one
skipped=tlb_remove_table_smp_sync
collapses=10

patches=/sys/kernel/livepatch

# apply MODULE FUNCTION
apply() {
	insmod "$MODULES/$1.ko" function="$2" && wait_for_transition "$1"
}

wait_for_transition() {
	wait_until 120 grep -qx 0 "$patches/$1/transition"
}

disable() {
	[ ! -e "$patches/$1" ] || { put "$patches/$1/enabled" 0 && wait_until 120 test ! -e "$patches/$1"; }
}

remove() {
	[ ! -e "/sys/module/$1" ] || { must disable "$1" && must wait_until 120 rmmod "$1" 2>/dev/null; }
}

features_that_are_on() {
	(cd $state/features && grep -lx on -- * | xargs)
}

driver_state() {
	echo "hooks=$(hooked_functions) hvo=$(cat $hvo) on=$(features_that_are_on)"
}

load_driver_with_hvo() {
	must insmod /pvflush.ko enable_hvo=1
}

# check_patch_runs WHEN CALLS: live_patch is called that often for each collapse.
check_patch_runs() {
	before=$(cat /sys/module/live_patch/parameters/calls)
	must broadcast-work collapse $collapses
	check_between "$1: the livepatch's code runs" \
		$(($(cat /sys/module/live_patch/parameters/calls) - ${before:-0})) $(($2 * collapses)) 1000
}

# check_aside WHEN MODULE
check_aside() {
	check_equal "$1: no hook is left, no feature is on, and HVO is off" "$(driver_state)" "hooks=0 hvo=0 on="
	check_equal "$1: features/ names the livepatch" \
		"$(cat $state/features/hvo $state/features/flush $state/features/spare_walk | sort -u)" \
		"off: the livepatch $2 is loaded"
}

check_back() {
	check_equal "$1: the hooks, the features and HVO are back" "$(driver_state)" "$at_work"
}

# check_both_orders NAME FUNCTION CALLS
check_both_orders() {
	check "a livepatch of $1 loads after the driver" apply live_patch "$2"
	check_patch_runs "$1, patched after the driver" "$3"
	check_aside "$1, patched after the driver" live_patch

	must rmmod pvflush
	load_driver_with_hvo
	check_patch_runs "$1, patched before the driver" "$3"
	check_aside "$1, patched before the driver" live_patch
	remove live_patch
	check_back "$1, no longer patched"
}

use_tracing
write $hvo 0
load_driver_with_hvo
at_work=$(driver_state)
check_match "control: without a livepatch the driver has hooks, and HVO is on" "$at_work" \
	'^hooks=[1-9][0-9]* hvo=1 on=.*hvo.*spare_walk'

check_both_orders "a hooked function" $hooked 1
check_both_orders "a skipped function" $skipped 2
check_match "the log names the livepatch" "$(dmesg)" 'pvflush: the livepatch live_patch is loaded'
check_match "the log tells when the livepatch has gone" "$(dmesg)" 'pvflush: the last livepatch has gone'

check_fails "a livepatch of a missing function fails" 22 'nvalid' apply live_patch no_such_function
check_back "after a livepatch's init has failed"
check_fails "a livepatch with a bad parameter fails" 22 'nvalid' insmod "$MODULES/live_patch.ko" calls=x
check_back "after a livepatch has failed before its init"

: >/tmp/go-on
while [ -e /tmp/go-on ] && resize 128 && resize 0; do : >/tmp/resized; done &
must wait_until 120 test -e /tmp/resized
check "a livepatch of a hugetlb function loads during resizes" apply second_patch free_hpage_workfn
rm /tmp/go-on
wait
check_equal "those resizes leave the pool sound" "$(pool)" "$empty"

write $switches/batch 1
write $switches/spare all
check_aside "after writes to the switches" second_patch
write $switches/spare auto
must apply live_patch $hooked
remove live_patch
check_aside "with one of two livepatches gone" second_patch
must disable second_patch
check_aside "with the livepatch disabled but loaded" second_patch
remove second_patch
check_back "with both livepatches gone"

# The driver's load takes longer than the livepatch's, so the delays put the second inside the first.
for delay in 0 0.1 0.3; do
	must rmmod pvflush
	load_driver_with_hvo &
	sleep $delay
	check "a livepatch loads ${delay}s into the driver's load" apply live_patch $hooked
	wait
	check_aside "${delay}s into the driver's load" live_patch
	remove live_patch
done
check_back "after the races"

resize 8
check_equal "the driver batches again" "$(cat $state/pages) $(pool)" "8 $(idle_pool 8)"
check_equal "every step in between succeeded" "$(failed_steps)" ""
# Not finish_cleanly, since a livepatch taints the kernel.
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
