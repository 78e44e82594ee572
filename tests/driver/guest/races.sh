# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Poison, memory offlining, and another task's fault or unreserving arrive while work is paused half-way.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

pause=/sys/module/pause/parameters
memory=/sys/devices/system/memory
allocator=$(awk '$3 ~ /^__alloc_(frozen_pages_noprof|pages_noprof|pages)$/ { print $3 }' /proc/kallsyms |
	sort | head -n 1)
# Holds a mapping until the intruder has finished.
linger='until [ -e /tmp/intruded ]; do sleep 0.1; done'

is_paused() {
	[ "$(cat $pause/paused)" = Y ]
}

has_ended_or_waits() {
	[ -e /tmp/intruded ] || grep -qs hold_forbid "/proc/$1/stack"
}

# intrude 'PAUSE-PARAMETERS' 'COMMAND' FUNCTION: runs the function while the command is paused,
# until it ends or waits for the batch. Prints the status of both.
intrude() {
	rm -f /tmp/intruded
	# shellcheck disable=SC2086 # Several words.
	must insmod "$MODULES/pause.ko" $1
	sh -c "echo \$\$ >$pause/pid && $2" &
	paused_task=$!
	must wait_until 300 is_paused
	cat $pause/huge_pfns >/tmp/pfns

	("$3" 2>&-; echo "intruder=$?" >/tmp/intruded) &
	intruder=$!
	must wait_until 600 has_ended_or_waits $intruder
	write $pause/paused N
	wait $intruder
	wait $paused_task
	echo "paused=$? $(cat /tmp/intruded)"
	must rmmod pause
}

# The pauses: at the ninth huge page, and just after a head's struct page has been copied.
while_allocating="function=$allocator huge_only=1 nth=9"
while_remapping=function=memmap_pages_add

grow="echo 16 >$small/nr_hugepages"
reserve="exec huge-map reserve 12 '$linger'"

# Huge pages come from the movable zone first. Its one block has one PMD of vmemmap.
make_movable_block() {
	for number in 6 5 4 3 2; do
		block=$memory/memory$number
		put "$block/state" offline 2>&- && write "$block/state" online_movable && return
	done
	bail_out "no memory block can be taken off line"
}

offline() {
	read -r pfn </tmp/pfns && must [ "$block" = "$memory/memory$((pfn / 32768))" ] &&
		put "$block/state" offline
}

# offline_during COMMAND
offline_during() {
	intrude "$while_allocating" "$1" offline
	[ "$(cat "$block/state")" = online ] || write "$block/state" online_movable
	empty_pool
	pool
}

unreserve() {
	umount /tmp/huge
}

# A shrink spares the reserved pages, and waits for the kernel's work item a second time before it marks
# them as surplus. A reservation that ends in between frees none. Nor does a write below their number.
unreserve_during_shrink() {
	resize 16
	mkdir -p /tmp/huge
	must mount -t hugetlbfs -o min_size=24M none /tmp/huge
	intrude "function=flush_work nth=2" "echo 2 >$small/nr_hugepages" unreserve
	resize 4
	pool
	empty_pool
	pool
}

# Each case has a small page of its own in every huge page, since poison outlasts the case.
poison_first() {
	read -r pfn </tmp/pfns && put $memory/hard_offline_page $(((pfn + offset) * 4096))
}

# The kernel reports an error where it can only mark the page.
poison_all() {
	while read -r pfn; do
		put $memory/hard_offline_page $(((pfn + offset) * 4096)) || :
	done </tmp/pfns
}

# Small pages that poison_all hit, and that lack KPF_HWPOISON.
lost_marks() {
	must test -s /tmp/pfns
	while read -r pfn; do
		dd if=/proc/kpageflags bs=8 skip=$((pfn + offset)) count=1 2>/dev/null | od -An -tu4
	done </tmp/pfns | awk '{ lost += int($1 / 524288) % 2 == 0 } END { print "lost=" (NR ? lost : "?") }'
}

# The page is dissolved, so its place can be filled, and the whole pool can be used.
poison_growing_pool() {
	intrude "$while_allocating" "$grow" poison_first
	resize 16
	huge-map use 16
	echo "use=$?"
	empty_pool
}

# poison_reservation PAUSE-PARAMETERS
poison_reservation() {
	intrude "$1" "$reserve" poison_all
	drain
	lost_marks
}

fault() {
	echo >$tracing/trace
	sh -c 'echo $$ >/tmp/faulter && exec huge-map fault 1'
}

is_not_expedited() {
	[ "$(cat $pause/expedited)" = 0 ]
}

first_step_of_fault() {
	sed -n "s/^ *huge-map-$(cat /tmp/faulter) .* order_\([a-z_]*\):.*/\1/p" $tracing/trace | head -n 1
}

# check_case NAME OUTCOME COMMAND...
check_case() {
	case_name=$1 case_outcome=$2
	shift 2
	check_equal "$label: $case_name" "$("$@" | xargs)" "$case_outcome"
}

# With and without the driver alike.
harmless_cases() {
	check_case "a reservation that ends during a shrink leaves surplus pages" \
		"paused=0 intruder=0 total=12 free=12 reserved=0 surplus=8 optimized=12 plain=0 errors=0 $empty" \
		unreserve_during_shrink
	# Where the kernel batches a resize, it holds the pages itself.
	kernel_does batch_resizes ||
		check_case "a growing pool's memory goes off line" "paused=0 intruder=0 $empty" \
			offline_during "$grow"
	check_case "offlining gives up on reserved pages" "paused=0 intruder=1 $empty" \
		offline_during "$reserve"
}

poison_cases() {
	offset=$((offset + 1))
	kernel_does batch_resizes ||
		check_case "a growing pool gets rid of a poisoned page" "paused=0 intruder=0 use=0" \
			poison_growing_pool
	offset=$((offset + 1))
	check_case "a reservation's pages keep their poison" "paused=0 intruder=0 lost=0" \
		poison_reservation "$while_allocating"
}

make_movable_block
overcommit 16
load_driver

# First of all, while the block's PMD has yet to be split.
if kernel_does batch_resizes; then
	count_calls order vmemmap_remap_pte flush_tlb_all flush_tlb_kernel_range
	check_equal "while a batch has yet to flush its split, a fault flushes first" \
		"$(intrude function=flush_tlb_all "$reserve" fault) $(first_step_of_fault)" \
		"paused=0 intruder=0 flush_tlb_all"
	must fault
	check_equal "control: once the split is flushed, a fault remaps at once" \
		"$(first_step_of_fault)" vmemmap_remap_pte
	write $tracing/events/order/enable 0
fi

if kernel_does wait_for_rcu_to_remap; then
	check_equal "while a batch waits for RCU, no other task's grace period is expedited" \
		"$(intrude function=synchronize_rcu_expedited "$reserve" is_not_expedited)" "paused=0 intruder=0"
fi

must rmmod pvflush
label="without the driver"
harmless_cases
load_driver
label="with the driver"
harmless_cases

# Last, as each costs the machine huge pages for good.
offset=100
poison_cases
if kernel_does batch_resizes; then
	offset=200
	check_case "a page whose head has just been copied keeps its poison" "paused=0 intruder=0 lost=0" \
		poison_reservation $while_remapping
fi
must rmmod pvflush
label="without the driver"
poison_cases
if kernel_does batch_resizes; then
	offset=201
	note "the kernel alone, where a head has just been copied: $(poison_reservation $while_remapping | xargs)"
fi
finish_cleanly
