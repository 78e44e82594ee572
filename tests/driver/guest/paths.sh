# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Every way into and out of the pool is batched, and the switches do what they say. The guest
# has two nodes, and has reserved 2 gigantic and 100 small pages at boot, with HVO.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

tracing=/sys/kernel/tracing

write() {
	echo "$2" >"$1"
}

# check_batches NAME COUNT COMMAND...
check_batches() {
	name=$1 count=$2
	shift 2
	check_equal "$name" "$(rise batches "$@")" "$count"
}

# Huge pages that passed pool_exit() while the command ran.
exits() {
	echo >$tracing/trace
	"$@" >&2
	drain
	awk -F 'pages=' '/pvflush_pool_exit/ { n += $2 } END { print n + 0 }' $tracing/trace
}

# The kernel's own count of vmemmap pages, which 6.1 lacks.
vmemmap_pages() {
	awk '/^nr_memmap(_boot)?_pages / { n += $2 } END { print n + 0 }' /proc/vmstat
}

hooks() {
	grep -c . $tracing/enabled_functions
}

mount -t tracefs none $tracing
insmod /pvflush.ko
echo 1 >$tracing/events/pvflush/pvflush_pool_exit/enable
check_equal "batching is on" "$(cat $state/features/hvo)" on
check_equal "loading takes no key reference" "$(audit_value key_references)" 102
vmemmap_at_boot=$(vmemmap_pages)

check_batches "a pool from boot shrinks in one batch" 1 resize 0
if is_linux_6_1; then batches=1; else batches=2; fi
check_batches "a gigantic page from boot is demoted in one go" $batches write $gigantic/demote 1
check_equal "into 512 optimised pages" "$(pool)" \
	"total=512 free=512 reserved=0 surplus=0 optimized=513 plain=0 errors=0"
check "which keep their contents" huge-map use 16
check_batches "the other is freed" 1 write $gigantic/nr_hugepages 0
resize 0
check_equal "nothing from boot is left" "$(pool)" "$empty"

check_batches "new gigantic pages share a batch" 1 write $gigantic/nr_hugepages 2
check_match "and are optimised" "$(pool)" "optimized=2 plain=0 errors=0"
check_batches "and are freed in one" 1 write $gigantic/nr_hugepages 0

for file in $small/nr_hugepages $small/nr_hugepages_mempolicy "$(node_pool 1)/nr_hugepages" \
	/proc/sys/vm/nr_hugepages /proc/sys/vm/nr_hugepages_mempolicy; do
	check_equal "$file grows and shrinks in one batch each" \
		"$(rise batches write "$file" 200) $(pool) $(rise batches write "$file" 0) $(pool)" \
		"1 $(idle_pool 200) 1 $empty"
done
check_batches "so does hugeadm" 1 hugeadm --pool-pages-min 2M:200
check_equal "to the size asked for" "$(pool)" "$(idle_pool 200)"

resize 0
if is_linux_6_1; then batches=3; else batches=1; fi
check_batches "a large grow is cut into bounded batches" $batches resize 2100
check_equal "and is shared between the nodes" "$(cat "$(node_pool 1)/nr_hugepages")" 1050
check_equal "every page of a large shrink passes pool_exit once" "$(exits resize 0)" 2100

overcommit 1500
check_batches "a reservation and its return are one batch each" 2 huge-map reserve 256
check_equal "a reservation beyond one batch takes no page too many" \
	"$(huge-map reserve 1100 "grep -E 'optimized|HugePages_Surp' /proc/vmemmap_audit /proc/meminfo -h" | xargs)" \
	"optimized=1100 plain=0 errors=0 HugePages_Surp: 1100"
check_fails "one beyond the limit fails" 1 "Cannot allocate memory" huge-map reserve 1501
check_equal "and leaves nothing" "$(pool)" "$empty"
check_equal "used surplus pages pass pool_exit once" "$(exits huge-map use 32)" 32
check_equal "so do pages taken at faults" "$(exits huge-map fault 8)" 8
resize 32
check_equal "and a pool that is shrunk while in use" \
	"$(exits huge-map use 32 "echo 0 >$small/nr_hugepages")" 32
echo 0 >$hvo
check_equal "and pages without HVO" "$(exits huge-map use 8) $(exits huge-map reserve 8)" "8 8"
echo 1 >$hvo
check_equal "the pool is empty again" "$(pool)" "$empty"
if ! is_linux_6_1; then
	write "$(node_pool 1)/nr_hugepages" 100000
	resize 0
	check_equal "a pool that fills its node is freed with memory from the other" "$(pool)" "$empty"
	check_equal "the kernel's count of vmemmap is kept right" \
		$(($(vmemmap_pages) - vmemmap_at_boot)) $((2 * 4095 + 100 * 7))
fi
check_equal "nothing fell back" "$(fallbacks)" 0

check_equal "the key stays on with an empty pool" "$(audit_value key_references)" 1
echo 0 >$switches/batch
echo 0 >$switches/hypercall
check_equal "switched off, no hook and no reference is left" \
	"$(hooks) $(audit_value key_references)" "0 0"
check_equal "and features/ says why" "$(cat $state/features/hvo)" "off: the batch parameter is 0"
check_batches "and nothing is batched" 0 resize 8
echo 1 >$switches/batch
check_batches "switched on again, it frees stock's pages" 1 resize 0
check_fails "a bad route is refused" 1 "Invalid argument" sh -c "echo most >$switches/route"
check_fails "and a bad switch" 1 "Invalid argument" sh -c "echo maybe >$switches/batch"
check_fails "ftrace cannot be turned off under the hooks" 1 busy sysctl -w kernel.ftrace_enabled=0

rmmod pvflush
sysctl -qw kernel.ftrace_enabled=0
insmod /pvflush.ko route=all hypercall=0
check_match "without ftrace it loads, and says why it is off" "$(cat $state/features/hvo)" \
	"^off: .*ftrace_enabled"
check_equal "parameters are taken at load" "$(cat $switches/route $switches/hypercall | xargs)" "all 0"

check_log_is_clean
finish
