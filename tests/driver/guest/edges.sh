# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # The cases are called by name.
# Hard cases. Each prints an outcome, which must be the same without the driver, with it, and
# while it is unloaded and loaded over and over. The guest has two nodes.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

mishaps=/sys/module/mishaps/parameters
mount=/tmp/huge

# with_mishap NAME VALUE COMMAND: the shell command runs in a task that has the mishap.
with_mishap() {
	echo "$2" >"$mishaps/$1"
	sh -c "echo \$\$ >$mishaps/pid; $3"
	echo 0 >"$mishaps/$1"
}

# How many pages fit drifts as memory fragments. So this grows the pool until memory runs out,
# and prints how many more stock code can add from there. It fills one node only: with both full,
# any small allocation may call the out-of-memory killer, such as 6.12's own for a PMD's split.
shortfall() {
	node_pages=$(node_pool 1)/nr_hugepages

	# Stock 6.1 cannot shrink a pool that fills its node, unless some of it is without HVO.
	echo 0 >$hvo
	echo 32 >"$node_pages"
	echo 1 >$hvo

	echo 100000 >"$node_pages"
	read -r first <"$node_pages"
	{ echo 0 >$switches/batch; } 2>/dev/null
	echo 100000 >"$node_pages"
	read -r second <"$node_pages"
	resize 0
	{ echo 1 >$switches/batch; } 2>/dev/null
	empty_pool
	echo "# $first pages, and $second with a second write" >&2
	echo $((second - first))
}

# The pool's vmemmap is worth 6 pages. Stock 6.1 gets them with its first write, and stock 6.12
# does not. Compaction can be luckier at a second write, but not every time.
grow_until_memory_runs_out() {
	if is_linux_6_1; then allowed=3; else allowed=10; fi
	for attempt in 1 2 3 4; do
		missed=$(shortfall)
		[ "$missed" -gt $allowed ] || { echo enough && return; }
	done
	echo "$missed short at attempt $attempt"
}

shrink_without_memory() {
	resize 100
	with_mishap fail_vmemmap 1 "echo 0 >$small/nr_hugepages"
	pool
}

shrink_with_fragmented_memory() {
	resize 100
	with_mishap fail_blocks 1 "echo 0 >$small/nr_hugepages"
	pool
}

# Which pages stay is chance. What stays must be whole, and counted as surplus.
shrink_with_scarce_memory() {
	resize 300
	with_mishap fail_vmemmap 23 "echo 0 >$small/nr_hugepages"
	pool | sed -E 's/^total=([0-9]+) free=\1 reserved=0 surplus=\1 optimized=\1 plain=0/whole/'
}

# 6.1 insists on the page's own node for its vmemmap, and 6.12 does not.
shrink_on_a_full_node() {
	echo 50 >"$(node_pool 1)/nr_hugepages"
	rmmod mishaps
	insmod "$MODULES/mishaps.ko" exhaust_node=1
	resize 0
	rmmod mishaps
	insmod "$MODULES/mishaps.ko"
	pool | sed -E 's/^total=([0-9]+) free=\1 reserved=0 surplus=\1 optimized=\1 plain=0/whole/'
}

fatal_signal_in_a_grow() {
	with_mishap kill_at 150 "echo 400 >$small/nr_hugepages" 2>/dev/null
	pool
}

# A reservation does not stop for signals. The task dies afterwards, and gives it back.
fatal_signal_in_a_reservation() {
	overcommit 300
	with_mishap kill_at 150 "exec huge-map reserve 300" 2>/dev/null
	pool
}

several_writers() {
	overcommit 200
	for size in 40 170 300; do
		for round in 1 2 3; do resize $((size * round / 3)) && resize $round; done &
	done
	for size in 60 0; do echo $size >"$(node_pool 1)/nr_hugepages"; done &
	huge-map reserve 100 &
	huge-map use 8
	wait
	resize 77
	pool
}

hvo_switched_between_writes() {
	resize 30
	echo 0 >$hvo
	resize 50
	echo 1 >$hvo
	resize 90
	echo 0 >$hvo
	pool
}

hvo_switched_during_writes() {
	overcommit 100
	for round in $(seq 200); do echo $((round % 2)) >$hvo; done &
	for round in 1 2 3; do resize 200 && resize 0 && huge-map reserve 100; done
	wait
	pool
}

# Poisons small page 100 of the first huge page, whose struct page is then an alias. The write
# reports an error where the kernel cannot take the page away at once.
# shellcheck disable=SC2016 # For another shell.
poison='sed -n "s/^first_pfn //p" /proc/vmemmap_audit >/tmp/pfn
	echo $((($(cat /tmp/pfn) + 100) * 4096)) 2>&- >/sys/devices/system/memory/hard_offline_page || :'

# The small pages of that huge page that have KPF_HWPOISON.
poisoned_offsets() {
	dd if=/proc/kpageflags bs=8 skip="$(cat /tmp/pfn)" count=512 2>/dev/null | od -An -v -tu4 -w8 |
		awk 'int($1 / 524288) % 2 { printf "%d ", NR - 1 }'
}

# The reservation keeps the kernel from dissolving the page at once, so it is freed in a batch.
poisoned_free_page() {
	resize 20
	mount -t hugetlbfs -o min_size=40M none $mount
	sh -c "$poison"
	umount $mount
	resize 0
	echo "$(pool) poisoned: $(poisoned_offsets)"
}

# The kernel takes the page from its user, and the worker frees it.
poisoned_surplus_page() {
	overcommit 4
	huge-map hold 4 "$poison"
	echo "$(pool) poisoned: $(poisoned_offsets)"
}

two_nodes() {
	echo 30 >"$(node_pool 0)/nr_hugepages"
	echo 70 >"$(node_pool 1)/nr_hugepages"
	resize 140
	huge-map use 4 "echo 10 >$(node_pool 1)/nr_hugepages"
	echo "$(cat "$(node_pool 0)/nr_hugepages" "$(node_pool 1)/nr_hugepages" | xargs) $(pool)"
}

# Prints the case's outcome, and what is left after it.
run_case() {
	"$1"
	echo 1 >$hvo
	overcommit 0
	empty_pool
	pool
}

# Repeats the case from before an unload begins until it has ended. Prints each outcome once.
run_case_while_unloading() {
	(sleep 0.05 && rmmod pvflush) &
	while run_case "$1" | xargs && [ -e /sys/module/pvflush ]; do :; done | sort -u
	wait
	insmod /pvflush.ko
}

# each_case RUNNER LABEL
each_case() {
	while read -r name expected; do
		check_equal "$(echo "$name" | tr _ ' '), $2" "$("$1" "$name" </dev/null | xargs)" \
			"$(echo "$expected $empty" | xargs)"
	done <<-END
		grow_until_memory_runs_out enough
		shrink_without_memory total=100 free=100 reserved=0 surplus=100 optimized=100 plain=0 errors=0
		shrink_with_fragmented_memory $empty
		shrink_with_scarce_memory whole errors=0
		shrink_on_a_full_node whole errors=0
		fatal_signal_in_a_grow $(idle_pool 150)
		fatal_signal_in_a_reservation $empty
		several_writers $(idle_pool 77)
		hvo_switched_between_writes total=90 free=90 reserved=0 surplus=0 optimized=70 plain=20 errors=0
		hvo_switched_during_writes $empty
		two_nodes 50 10 $(idle_pool 60)
	END
}

each_poison_case() {
	for name in poisoned_free_page poisoned_surplus_page; do
		check_equal "$(echo "$name" | tr _ ' '), $2" "$("$1" "$name" | xargs)" \
			"$empty poisoned: 100 $empty"
	done
}

mkdir $mount
insmod "$MODULES/mishaps.ko"

# First of all, while no PMD of the vmemmap has been split yet.
insmod /pvflush.ko
with_mishap fail_tables 1 "echo 200 >$small/nr_hugepages"
check_equal "without memory for page tables, pages stay as they are" "$(pool)" \
	"total=200 free=200 reserved=0 surplus=0 optimized=0 plain=200 errors=0"
resize 0
with_mishap fail_vmemmap 1 "echo 200 >$small/nr_hugepages"
check_equal "with too little for a whole batch, they are optimised in parts" "$(pool)" \
	"$(idle_pool 200)"
resize 0
rmmod pvflush

each_case run_case "without the driver"
insmod /pvflush.ko
each_case run_case "with the driver"
# 6.1 counts each page that fails, and 6.12 each batch.
if is_linux_6_1; then failures=100; else failures=20; fi
check_between "failed restores are counted" "$(cat $state/fallbacks/restore_no_memory)" $failures 100000
each_case run_case_while_unloading "during rmmod"

# Last, as each costs the machine a huge page for good.
each_poison_case run_case "with the driver"
each_poison_case run_case_while_unloading "during rmmod"
rmmod pvflush
each_poison_case run_case "without the driver"

check_equal "no key reference is left" "$(audit_value key_references)" 0
check_log_is_clean
finish
