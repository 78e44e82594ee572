# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: run.sh stock|driver AUDIT-MODULE PROGRAM SEED STEPS
# One half of the differential test, in its guest. The program prints one line for each step.
# Every other line begins with a word and a colon, by which pvflush-differential finds it.
set -eu

driver=/sys/kernel/pvflush
# The taints of an out-of-tree module and of an unsigned one.
harmless_taints=0x3000

# Called after each part, as a broken kernel may not live through the next.
report_log() {
	dmesg -c >/tmp/log
	grep -E 'BUG|WARNING:|Oops|Bad page|corrupted|list_(add|del) |lockup| stall' /tmp/log | sed 's/^/complaint: /'
}

insmod "$2" stop_zeroing=1
# An audit that was built with another kernel's layouts would find no page, and so no error.
grep -q '^optimized=[1-9]' /proc/vmemmap_audit || echo "complaint: the audit finds no optimised page from boot"
if [ "$1" = driver ]; then
	insmod /pvflush.ko
	(cd $driver/features && grep . -- *) | sed 's/^/feature: /'
fi

"$3" "$4" "$5"
report_log

# The program keeps to one CPU, and so gets no workers. These resizes are large enough to get one.
echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
for pages in 0 2112 0 2112 0; do
	echo $pages >/proc/sys/vm/nr_hugepages
	echo "resize: $(grep ^HugePages_ /proc/meminfo | xargs) $(grep ^optimized /proc/vmemmap_audit)"
done

report_log
# The log can wrap, but a taint stays.
taint=$(cat /proc/sys/kernel/tainted)
[ $((taint & ~harmless_taints)) -eq 0 ] || echo "complaint: the kernel's taint is $taint"

echo "nodes: $(cat /sys/devices/system/node/online)"
[ "$1" = stock ] ||
	echo "work: batches=$(cat $driver/batches) fallbacks=$(awk '{ n += $1 } END { print n }' $driver/fallbacks/*)" \
		"worker_pages=$(cat $driver/worker_pages)"
