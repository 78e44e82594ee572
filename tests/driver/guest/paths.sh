# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Every way into and out of the pool is batched, and the switches do what they say. The guest
# has two nodes, and has reserved 2 gigantic and 100 small pages at boot, with HVO.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

# check_batches NAME COUNT COMMAND...
check_batches() {
	name=$1 count=$2
	shift 2
	check_equal "$name" "$(rise batches "$@")" "$count"
}

# Huge pages that passed pool_exit() while the command ran.
exits() {
	echo >$tracing/trace
	must "$@" >&2
	drain
	awk -F 'pages=' '/pvflush_pool_exit/ { n += $2 } END { print n + 0 }' $tracing/trace
}

# The kernel's own count of vmemmap pages.
vmemmap_pages() {
	awk '/^nr_memmap(_boot)?_pages / { n += $2 } END { print n + 0 }' /proc/vmstat
}

# check_flushes NAME LOW HIGH COMMAND...: as the kernel counts them.
check_flushes() {
	name=$1 low=$2 high=$3
	shift 3
	check_between "$name" "$(rise calls/flush "$@")" "$low" "$high"
}

# The command's faults on huge pages during which the faulting task flushed, out of how many.
flushing_faults() {
	count_calls fault hugetlb_fault
	must sh -c "echo r:fault/done hugetlb_fault >>$tracing/kprobe_events"
	write $tracing/events/fault/enable 1
	echo >$tracing/trace
	must "$@"
	write $tracing/events/fault/enable 0
	awk '/ fault_hugetlb_fault:/ { flushed[$1] = 0 }
		/ flush_flush_tlb/ { flushed[$1] = 1 }
		/ done:/ { n += flushed[$1]; faults++ }
		END { print n + 0, "of", faults + 0 }' $tracing/trace
}

check_gigantic_surplus() {
	write $gigantic/nr_overcommit_hugepages 2
	check_batches "a reservation of gigantic pages and its return are one batch each" 2 \
		huge-map reserve 2G "grep -q '^optimized=2 plain=0 errors=0' /proc/vmemmap_audit"
	check_fails "a reservation beyond the limit of gigantic pages fails" 1 "Cannot allocate memory" huge-map reserve 3G
	# A work item frees the two pages of the failed reservation, and the next check may need their memory.
	drain
	check_equal "a gigantic page taken at a fault is optimised, and passes pool_exit once" \
		"$(exits huge-map fault 1G "grep -q '^optimized=1 plain=0 errors=0' /proc/vmemmap_audit")" 1
	check_equal "no gigantic surplus is left" \
		"$(cat $gigantic/nr_hugepages $gigantic/surplus_hugepages $gigantic/resv_hugepages | xargs) $(pool)" \
		"0 0 0 $empty"
}

hooks() {
	grep -c . $tracing/enabled_functions
}

can_stop_ftrace=$(if_kernel_does switch_ftrace_off true false)
count_calls flush flush_tlb_kernel_range flush_tlb_all
must insmod /pvflush.ko
write $tracing/events/pvflush/pvflush_pool_exit/enable 1
check_equal "batching is on" "$(cat $state/features/hvo)" on
check_key_references "loading takes no key reference" 102
vmemmap_at_boot=$(vmemmap_pages)

check_batches "a pool from boot shrinks in one batch" 1 resize 0
check_batches "a gigantic page from boot is demoted in one go" "$(if_kernel_does batch_resizes 2 1)" \
	write $gigantic/demote 1
check_equal "a demoted page becomes 512 optimised ones" "$(pool)" \
	"total=512 free=512 reserved=0 surplus=0 optimized=513 plain=0 errors=0"
check "demoted pages keep their contents" huge-map use 16
check_batches "a gigantic page from boot is freed in one batch" 1 write $gigantic/nr_hugepages 0
resize 0
check_equal "nothing from boot is left" "$(pool)" "$empty"

check_batches "new gigantic pages share a batch" 1 write $gigantic/nr_hugepages 2
check_match "new gigantic pages are optimised" "$(pool)" "optimized=2 plain=0 errors=0"
check_batches "gigantic pages are freed in one batch" 1 write $gigantic/nr_hugepages 0
if kernel_does overcommit_gigantic; then
	check_gigantic_surplus
else
	check_fails "gigantic pages cannot be surplus" 1 "Cannot allocate memory" huge-map reserve 1G
fi

for file in $small/nr_hugepages $small/nr_hugepages_mempolicy "$(node_pool 1)/nr_hugepages" \
	/proc/sys/vm/nr_hugepages /proc/sys/vm/nr_hugepages_mempolicy; do
	check_equal "$file grows and shrinks in one batch each" \
		"$(rise batches write "$file" 200) $(pool) $(rise batches write "$file" 0) $(pool)" \
		"1 $(idle_pool 200) 1 $empty"
done
check_batches "hugeadm grows the pool in one batch" 1 hugeadm --pool-pages-min 2M:200
check_equal "hugeadm gets the size that it asked for" "$(pool)" "$(idle_pool 200)"

resize 0
check_flushes "a grow takes few flushes" 1 4 resize 200
check_flushes "a shrink takes few flushes" 1 2 resize 0
check_batches "a large grow is cut into bounded batches" "$(if_kernel_does batch_resizes 1 3)" resize 2100
check_equal "a large grow is shared between the nodes" "$(cat "$(node_pool 1)/nr_hugepages")" 1050
check_equal "every page of a large shrink passes pool_exit once" "$(exits resize 0)" 2100

overcommit 1500
check_batches "a reservation and its return are one batch each" 2 huge-map reserve 256
check_flushes "a reservation and its return take few flushes" 2 6 huge-map reserve 256
check_flushes "used surplus pages are freed with few flushes" 2 6 huge-map burst 32
check_equal "each surplus fault flushes before it returns" "$(flushing_faults huge-map fault 32)" \
	"32 of 32"
check_equal "a reservation beyond one batch takes no page too many" \
	"$(huge-map reserve 1100 "grep -E 'optimized|HugePages_Surp' /proc/vmemmap_audit /proc/meminfo -h" | xargs)" \
	"optimized=1100 plain=0 errors=0 HugePages_Surp: 1100"
check_fails "a reservation beyond the limit fails" 1 "Cannot allocate memory" huge-map reserve 1501
check_equal "a failed reservation leaves nothing" "$(pool)" "$empty"
check_equal "used surplus pages pass pool_exit once" "$(exits huge-map use 32)" 32
check_equal "pages taken at faults pass pool_exit once" "$(exits huge-map fault 8)" 8
resize 32
check_equal "the pages of a pool that is shrunk while in use pass pool_exit once" \
	"$(exits huge-map use 32 "echo 0 >$small/nr_hugepages")" 32
write $hvo 0
check_equal "pages without HVO pass pool_exit once" "$(exits huge-map use 8) $(exits huge-map reserve 8)" "8 8"
write $hvo 1
check_equal "the pool is empty again" "$(pool)" "$empty"
if kernel_does restore_from_any_node; then
	write "$(node_pool 1)/nr_hugepages" 100000
	check_between "a pool can fill its node" "$(cat $small/nr_hugepages)" 1700 2100
	resize 0
	check_equal "a pool that fills its node is freed with memory from the other node" "$(pool)" "$empty"
fi
if kernel_does count_vmemmap; then
	check_equal "the kernel's count of vmemmap is kept right" \
		$(($(vmemmap_pages) - vmemmap_at_boot)) $((2 * 4095 + 100 * 7))
fi
check_equal "nothing fell back" "$(fallbacks)" 0

check_key_references "the key stays on with an empty pool" 1
write $switches/batch 0
check_flushes "with batch=0, a reservation flushes for each page" 32 100 huge-map reserve 32
write $tracing/events/flush/enable 0
write $switches/hypercall 0
check_equal "with both switches off, no hook is left" "$(hooks)" 0
check_key_references "with batch=0, no key reference is left" 0
check_equal "with batch=0, features/hvo says why it is off" "$(cat $state/features/hvo)" "off: the batch parameter is 0"
check_batches "with batch=0, nothing is batched" 0 resize 8
write $switches/batch 1
check_batches "with batch=1 again, pages that the kernel optimised are freed in a batch" 1 resize 0
check_fails "a bad list for spare is refused" 1 "Invalid argument" sh -c "echo most >$switches/spare"
check_fails "a bad value for a switch is refused" 1 "Invalid argument" sh -c "echo maybe >$switches/batch"
if $can_stop_ftrace; then refusal=busy; else refusal='not supported'; fi
check_fails "ftrace cannot be turned off under the hooks" 1 "$refusal" sysctl -w kernel.ftrace_enabled=0

must rmmod pvflush
! $can_stop_ftrace || must sysctl -qw kernel.ftrace_enabled=0
must insmod /pvflush.ko spare=kernel hypercall=0
! $can_stop_ftrace || check_match "without ftrace the driver loads, and says why batching is off" \
	"$(cat $state/features/hvo)" "^off: .*ftrace_enabled"
check_equal "parameters are taken at load" "$(cat $switches/spare $switches/hypercall | xargs)" "kernel 0"

finish_cleanly
