# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # The cases are called by name.
# usage: edges.sh CASE-REGEX full|brief
# Hard cases. Each prints an outcome, which must be the same without the driver, with it, and
# while it is unloaded and loaded over and over. A brief run leaves out the first and the last.
# The guest has two nodes.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

mishaps=/sys/module/mishaps/parameters
mount=/tmp/huge

# with_mishap NAME VALUE COMMAND: the shell command runs in a task that has the mishap. Prints its
# exit status, and whether the mishap came to pass.
with_mishap() {
	write $mishaps/strikes 0
	# Two failures in a row at a list's first page would make any kernel keep that page.
	write $mishaps/requests 1
	write "$mishaps/$1" "$2"
	sh -c "echo \$\$ >$mishaps/pid && $3"
	printf 'status=%s ' $?
	write "$mishaps/$1" 0
	read -r strikes <$mishaps/strikes
	[ "$strikes" -eq 0 ] || printf 'struck '
}

# within VALUE LOW HIGH
within() {
	if [ "$1" -ge "$2" ] && [ "$1" -le "$3" ]; then echo "$2 to $3"; else echo "$1"; fi
}

# What pool prints for N pages that could not be freed.
stuck_pool() {
	echo "total=$1 free=$1 reserved=0 surplus=$1 optimized=$1 plain=0 errors=0"
}

# Prints the bounds for an idle pool or a stuck pool whose size lies between them.
# pool_within idle_pool|stuck_pool LOW HIGH
pool_within() {
	read -r size <$small/nr_hugepages
	if [ "$(pool)" = "$($1 "$size")" ]; then within "$size" "$2" "$3"; else pool; fi
}

# How many pages fit into real memory drifts as it fragments, so this rations it: to 400 pages,
# whose vmemmap is worth 5 more. A kernel that optimises page by page gets those in the same write.
grow_until_memory_runs_out() {
	with_mishap memory_floor $(($(free_pages) - 400 * 512 - 256)) "${1:-} echo 100000 >$small/nr_hugepages"
	pool_within idle_pool "$fewest" $((fewest + 3))
}

# A task that has one CPU gets no workers, and takes another path.
# shellcheck disable=SC2016 # For that task's shell.
grow_alone_until_memory_runs_out() {
	grow_until_memory_runs_out 'taskset -p 1 $$ >/dev/null &&'
}

# One node only: with both full, any small allocation may call the out-of-memory killer.
grow_until_a_node_is_full() {
	# A kernel that takes vmemmap only from the page's node needs these to begin the shrink.
	write $hvo 0
	write "$(node_pool 1)/nr_hugepages" 32
	write $hvo 1
	write "$(node_pool 1)/nr_hugepages" 100000
	read -r size <$small/nr_hugepages
	within "$size" 350 512
	pool | sed "s/^total=$size free=$size reserved=0 surplus=0 optimized=$((size - 32)) /whole /"
	resize 0
}

shrink_without_memory() {
	resize 100
	with_mishap fail_vmemmap 1 "echo 0 >$small/nr_hugepages"
	pool
}

# Only the driver asks for blocks of pages, so whether the mishap struck differs, and is left out.
shrink_with_fragmented_memory() {
	resize 100
	with_mishap fail_blocks 1 "echo 0 >$small/nr_hugepages" | sed 's/struck //'
	pool
}

# There is vmemmap for 100 pages. The rest is too little for another, and pays for what else the
# writer may ask for, such as a slab of one page.
shrink_with_scarce_memory() {
	resize 300
	with_mishap vmemmap_budget $((100 * 7 + 7)) "echo 0 >$small/nr_hugepages"
	pool
}

# A kernel that batches tries again until each page is freed. Otherwise it is chance which stay.
shrink_with_passing_shortages() {
	resize 300
	with_mishap fail_vmemmap 23 "echo 0 >$small/nr_hugepages"
	if kernel_does batch_resizes; then pool; else pool_within stuck_pool 0 150; fi
}

shrink_on_a_full_node() {
	write "$(node_pool 1)/nr_hugepages" 50
	must rmmod mishaps
	must insmod "$MODULES/mishaps.ko" exhaust_node=1
	within "$(awk '/MemFree/ { print int($4 / 1024) }' /sys/devices/system/node/node1/meminfo)" 0 8
	resize 0
	must rmmod mishaps
	must insmod "$MODULES/mishaps.ko"
	pool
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

# The sizes avoid two of the kernel's own races. No size is below two, the number of tasks that may be
# half-way through counting a surplus page. And the last size takes in any surplus pages left free.
several_writers() {
	overcommit 200
	for size in 40 170 300; do
		for round in 1 2 3; do resize $((size * round / 3)) && resize $((round + 1)); done &
	done
	for size in 60 2; do write "$(node_pool 1)/nr_hugepages" $size; done &
	must huge-map reserve 100 &
	must huge-map use 8
	wait
	resize 300
	pool
}

hvo_switched_between_writes() {
	resize 30
	write $hvo 0
	resize 50
	write $hvo 1
	resize 90
	write $hvo 0
	pool
}

hvo_switched_during_writes() {
	overcommit 100
	: >/tmp/switching
	while [ -e /tmp/switching ]; do write $hvo 0 && usleep 2000 && write $hvo 1 && usleep 2000; done &
	for round in 1 2 3; do resize 200 && resize 0 && must huge-map reserve 100; done
	rm /tmp/switching
	wait
	pool
}

two_nodes() {
	write "$(node_pool 0)/nr_hugepages" 30
	write "$(node_pool 1)/nr_hugepages" 70
	resize 140
	must huge-map use 4 "echo 10 >$(node_pool 1)/nr_hugepages"
	cat "$(node_pool 0)/nr_hugepages" "$(node_pool 1)/nr_hugepages"
	pool
}

# Poisons small page 100 of the first huge page, whose struct page is then an alias. The write
# reports an error where the kernel cannot take the page away at once.
# shellcheck disable=SC2016 # For another shell.
poison='sed -n "s/^first_pfn //p" /proc/vmemmap_audit >/tmp/pfn
	echo $((($(cat /tmp/pfn) + 100) * 4096)) 2>&- >/sys/devices/system/memory/hard_offline_page || :'

# The small pages of that huge page that have KPF_HWPOISON. The next case must find its own page.
poisoned_offsets() {
	dd if=/proc/kpageflags bs=8 skip="$(cat /tmp/pfn)" count=512 2>/dev/null | od -An -v -tu4 -w8 |
		awk 'int($1 / 524288) % 2 { printf "%d ", NR - 1 }'
	rm /tmp/pfn
}

# The reservation keeps the kernel from dissolving the page at once, so it is freed in a batch.
poisoned_free_page() {
	resize 20
	must mount -t hugetlbfs -o min_size=40M none $mount
	sh -c "$poison"
	must umount $mount
	resize 0
	echo "$(pool) poisoned: $(poisoned_offsets)"
}

# The kernel takes the page from its user, and its work item frees it.
poisoned_surplus_page() {
	overcommit 4
	must huge-map hold 4 "$poison"
	echo "$(pool) poisoned: $(poisoned_offsets)"
}

# Prints one line: the case's outcome, its errors and failed steps, and what is left after it.
run_case() {
	{
		"$1"
		write $hvo 1
		overcommit 0
		empty_pool
		pool
		failed_steps
	} 2>&1 </dev/null | tr -s '\n ' ' ' | sed 's/ $/\n/'
}

# Repeats the case from before an unload begins until it has ended. Prints each outcome once.
run_case_while_unloading() {
	: >/tmp/unloading
	(sleep 0.05 && must rmmod pvflush; rm /tmp/unloading) &
	while run_case "$1" && [ -e /tmp/unloading ]; do :; done | sort -u
	wait
	load_driver
	failed_steps
}

# check_cases RUNNER LABEL: reads the cases, each with its outcome.
check_cases() {
	[ "$depth" = full ] || [ "$2" = "with the driver" ] || return 0
	grep -E "^[a-z_]*($chosen)" >/tmp/cases
	while read -r name expected; do
		check_equal "$(echo "$name" | tr _ ' '), $2" "$("$1" "$name")" "$expected $empty"
	done </tmp/cases
}

each_case() {
	check_cases "$@" <<-END
		grow_until_memory_runs_out status=0 struck $fewest to $((fewest + 3))
		grow_alone_until_memory_runs_out status=0 struck $fewest to $((fewest + 3))
		grow_until_a_node_is_full 350 to 512 whole plain=32 errors=0
		shrink_without_memory status=0 struck $(stuck_pool 100)
		shrink_with_fragmented_memory status=0 $empty
		shrink_with_scarce_memory status=0 struck $(stuck_pool 200)
		shrink_with_passing_shortages status=0 struck $(if_kernel_does batch_resizes "$empty" '0 to 150')
		shrink_on_a_full_node 0 to 8 $(if_kernel_does restore_from_any_node "$empty" "$(stuck_pool 50)")
		fatal_signal_in_a_grow status=137 struck $(idle_pool 150)
		fatal_signal_in_a_reservation status=137 struck $empty
		several_writers $(idle_pool 300)
		hvo_switched_between_writes total=90 free=90 reserved=0 surplus=0 optimized=70 plain=20 errors=0
		hvo_switched_during_writes $empty
		two_nodes 50 10 $(idle_pool 60)
	END
}

each_poison_case() {
	check_cases "$@" <<-END
		poisoned_free_page $empty poisoned: 100
		poisoned_surplus_page $empty poisoned: 100
	END
}

chosen=${1:-.} depth=$2
fewest=$(if_kernel_does batch_resizes 398 404)
mkdir $mount
must insmod "$MODULES/mishaps.ko"

# First of all, while no PMD of the vmemmap has been split yet.
load_driver
check_equal "without memory for page tables, pages stay as they are" \
	"$(with_mishap fail_tables 1 "echo 200 >$small/nr_hugepages" && pool)" \
	"status=0 struck total=200 free=200 reserved=0 surplus=0 optimized=0 plain=200 errors=0"
resize 0
with_mishap fail_vmemmap 1 "echo 200 >$small/nr_hugepages" >/dev/null
check_equal "with too little memory for the page tables of a whole batch, it is optimised in parts" "$(pool)" \
	"$(idle_pool 200)"
resize 0
must rmmod pvflush

each_case run_case "without the driver"
load_driver
each_case run_case "with the driver"
# Where the kernel batches, the driver counts each batch that fails, and otherwise each page.
check_between "failed restores are counted" \
	"$(rise fallbacks/restore_no_memory shrink_without_memory 2>/dev/null)" \
	"$(if_kernel_does batch_resizes 1 100)" 100
empty_pool
each_case run_case_while_unloading "during rmmod"

# Last, as each costs the machine a huge page for good.
each_poison_case run_case "with the driver"
each_poison_case run_case_while_unloading "during rmmod"
must rmmod pvflush
each_poison_case run_case "without the driver"

check_key_references "no key reference is left" 0
finish_cleanly
