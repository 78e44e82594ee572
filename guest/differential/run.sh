# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: run.sh stock|driver AUDIT-MODULE PROGRAM operations SEED STEPS
#        run.sh stock|driver AUDIT-MODULE PROGRAM leaks
# One boot of the differential test, in its guest. The program prints one line for each step. Every
# other line begins with a word and a colon, by which pvflush-differential finds it.
set -eu

# shellcheck source=guest/differential/leaks.sh
. "$(dirname "$0")/leaks.sh"

side=$1 audit=$2 program=$3
shift 3
PATH=$(dirname "$program"):$PATH

driver=/sys/kernel/pvflush
# The taints of an out-of-tree module and of an unsigned one.
harmless_taints=0x3000

# operations SEED STEPS
operations() {
	insmod "$audit" stop_zeroing=1
	# An audit that was built with another kernel's layouts would find no page, and so no error.
	grep -q '^optimized=[1-9]' /proc/vmemmap_audit || echo "complaint: the audit finds no optimised page from boot"
	[ "$side" = stock ] || insmod /pvflush.ko
	"$program" "$@"
}

# report_case CASE [WAY]
report_case() {
	if "$@" 2>/tmp/message; then echo "leaks: $*: none"; else echo "leaks: $*: failed: $(xargs </tmp/message)"; fi
}

leaks() {
	insmod "$audit"
	[ "$side" = stock ] || insmod /pvflush.ko
	report_case demotion
	for_each_small_case report_case
	[ "$side" = stock ] || report_case use_without_hooks zero_once
	# The cases above have too few pages of 2 MiB to get workers.
	use_pages 256
	report_case new_pages fault
	grep -q ' errors=0$' /proc/vmemmap_audit || echo "complaint: the audit finds errors after the test for leaks"
}

"$@"

dmesg | grep -E 'BUG|WARNING:|Oops|Bad page|corrupted|list_(add|del) |lockup| stall' | sed 's/^/complaint: /'
# The log can wrap, but a taint stays.
taint=$(cat /proc/sys/kernel/tainted)
[ $((taint & ~harmless_taints)) -eq 0 ] || echo "complaint: the kernel's taint is $taint"

echo "nodes: $(cat /sys/devices/system/node/online)"
[ "$side" = driver ] || exit 0
(cd $driver/features && grep . -- *) | sed 's/^/feature: /'
echo "work: batches=$(cat $driver/batches) fallbacks=$(awk '{ n += $1 } END { print n }' $driver/fallbacks/*)" \
	"worker_pages=$(cat $driver/worker_pages) zero_skipped_bytes=$(cat $driver/zero_skipped_bytes)"
