# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# The spare parameter, and its two features that need no hypercall. Each of the emulator's CPUs has
# a TLB of its own, so a flush that is lost shows as a stale read.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh
# shellcheck source=tests/driver/guest/spare-lib.sh
. ./spare-lib.sh

rounds=24

# Prints the kinds of spare that are on.
kinds_on() {
	(cd $state/features && grep -lx on spare_* | sed 's/^spare_//' | xargs)
}

# remap asleep|spinning: sets $stale and $interrupts.
remap() {
	must broadcast-work "remap-$1" $rounds >/tmp/counts
	read -r stale interrupts </tmp/counts
}

use_tracing
must taskset -p 1 $$ >/dev/null
load_driver
check_equal "without a hypercall, the default is walk" "$(cat $switches/spare) $(kinds_on)" "auto walk"
check_between "control: the default has hooks" "$(hooked_functions)" 1 100
write $switches/batch 0
write $switches/hypercall 0
check_equal "with spare=auto, batch=0 and hypercall=0 leave no hook" "$(hooked_functions)" 0
spare ' MM, walk,'
check_equal "a list applies even with batch=0 and hypercall=0" \
	"$(cat $switches/spare) $(kinds_on)" "walk,mm mm walk"
for bad in walks kernel,x ','; do
	check_fails "spare=$bad is refused" 1 'Invalid argument' sh -c "echo $bad >$switches/spare"
done
check_match "the log names the bad word" "$(dmesg)" "spare takes a list of .* not 'walks'"
check_equal "a refused list changes nothing" "$(cat $switches/spare) $(kinds_on)" "walk,mm mm walk"
write $switches/hypercall 1
spare all
check_equal "spare=all names all four kinds" "$(cat $switches/spare)" kernel,walk,text,mm
check_equal "spare_kernel and spare_text say that they lack the hypercall" \
	"$(cat $state/features/spare_kernel $state/features/spare_text | sort -u)" \
	"off: flush is off: $(cat $state/transport_reason)"

check_spares walk 60 broadcast-work collapse 60
check_equal "spare=walk waits for a CPU that has interrupts off" \
	"$(spinner function=tlb_remove_table_sync_one)" "waited for"
check_equal "control: spare=walk overtakes a CPU that it takes for asleep" \
	"$(overtaking_spinner function=tlb_remove_table_sync_one fooled=1)" overtaken

remap asleep
check_between "control: without spare=mm, each mremap wakes both idle CPUs" "$interrupts" \
	$((rounds * 9 / 10)) 1000
spare mm
left=$(cat $state/spared_mm)
remap asleep
check_between "spare=mm leaves idle CPUs asleep during mremap" "$interrupts" 0 $((rounds / 4))
check_between "spare=mm counts each time that a CPU leaves its mm" \
	$(($(cat $state/spared_mm) - left)) "$rounds" 1000
check_equal "with spare=mm, threads that wake see the new pages" "$stale" 0
remap spinning
check_equal "with spare=mm, running threads see the new pages" "$stale" 0
check_between "with spare=mm, running threads are still interrupted" "$interrupts" $((2 * rounds)) 1000
must insmod "$MODULES/mishaps.ko" drop_user_flushes=1
remap spinning
check_between "control: a filter that also drops running CPUs gives stale reads" "$stale" 1 1000
must rmmod mishaps

# While the driver loads and unloads, the idle tasks run the hook of spare=mm thousands of times.
must rmmod pvflush
: >/tmp/go-on
while [ -e /tmp/go-on ]; do
	must broadcast-work remap-asleep 4 && must broadcast-work collapse 4
done >/tmp/counts &
for _ in 1 2 3; do
	must taskset 7 insmod /pvflush.ko spare=all && must feature_is_on spare_mm &&
		must taskset 7 rmmod pvflush
done
rm /tmp/go-on
wait
check_equal "loading and unloading during remaps loses no flush" \
	"$(cut -d ' ' -f 1 /tmp/counts | sort -u)" 0
check_equal "unloading leaves no hook" "$(hooked_functions)" 0
finish_cleanly
