# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: run.sh stock|driver AUDIT-MODULE PROGRAM SEED STEPS
# One half of the differential test, in its guest. The program prints one line for each step, and
# the cases of leaks.sh follow. Every line but the program's begins with a word and a colon, by which
# pvflush-differential finds it.
set -eu

# shellcheck source=guest/differential/leaks.sh
. "$(dirname "$0")/leaks.sh"
PATH=$(dirname "$3"):$PATH

driver=/sys/kernel/pvflush
# The taints of an out-of-tree module and of an unsigned one.
harmless_taints=0x3000

# Called after each part, as a broken kernel may not live through the next.
report_log() {
	dmesg -c >/tmp/log
	grep -E 'BUG|WARNING:|Oops|Bad page|corrupted|list_(add|del) |lockup| stall' /tmp/log | sed 's/^/complaint: /'
}

# report_case CASE [WAY]
report_case() {
	if "$@" 2>/tmp/message; then echo "leaks: $*: none"; else echo "leaks: $*: failed: $(xargs </tmp/message)"; fi
}

insmod "$2" stop_zeroing=1
# An audit that was built with another kernel's layouts would find no page, and so no error.
grep -q '^optimized=[1-9]' /proc/vmemmap_audit || echo "complaint: the audit finds no optimised page from boot"
[ "$1" = stock ] || insmod /pvflush.ko

"$3" "$4" "$5"
report_log

# The test for leaks needs init_on_alloc back, and the driver looks at that when zero_once starts.
rmmod vmemmap_audit
insmod "$2"
[ "$1" = stock ] || for on in 0 1; do echo $on >/sys/module/pvflush/parameters/zero_once; done
# The program has left a mount that reserves pages.
umount /tmp/limited
# A kernel without surplus pages of 1 GiB refuses even a 0 for their limit.
for setting in /sys/kernel/mm/hugepages/*/nr_overcommit_hugepages /sys/kernel/mm/hugepages/*/nr_hugepages; do
	grep -qx 0 "$setting" || echo 0 >"$setting"
done
# This case is the one with 1 GiB pages, and too slow to repeat without the driver.
[ "$1" = stock ] || report_case demotion
for_each_small_case report_case

# Workers share only zeroing, and the cases above are too small to get any.
use_pages 256
report_case new_pages fault
grep -q ' errors=0$' /proc/vmemmap_audit || echo "complaint: the audit finds errors after the test for leaks"

report_log
# The log can wrap, but a taint stays.
taint=$(cat /proc/sys/kernel/tainted)
[ $((taint & ~harmless_taints)) -eq 0 ] || echo "complaint: the kernel's taint is $taint"

echo "nodes: $(cat /sys/devices/system/node/online)"
[ "$1" = driver ] || exit 0
(cd $driver/features && grep . -- *) | sed 's/^/feature: /'
echo "work: batches=$(cat $driver/batches) fallbacks=$(awk '{ n += $1 } END { print n }' $driver/fallbacks/*)" \
	"worker_pages=$(cat $driver/worker_pages) zero_skipped_bytes=$(cat $driver/zero_skipped_bytes)"
