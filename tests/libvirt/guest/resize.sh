# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# In a guest: says where the driver's code lies, and resizes the pool on vCPU 0 until a line arrives on stdin.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

pool=/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages

# It starts no process, so that nearly all of the time goes into resizing.
resize_to() {
	echo "$1" >$pool
	read -r size <$pool
	[ "$size" -eq "$1" ] || wrong=$((wrong + 1))
}

resize_until_told() {
	wrong=0
	until [ -e /tmp/stop ]; do
		resize_to 48
		resize_to 1
	done
	# Every page that has been through the pool is used once more.
	resize_to 48
	resize_to 0
	echo "wrong_sizes=$wrong"
}

echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
head -c 1048576 /dev/urandom >/tmp/data
sum=$(md5sum </tmp/data)

first_transport=$(cat /sys/kernel/pvflush/transport)
resize_until_told &
taskset -p 1 $! >/dev/null
awk '$1 == "pvflush" { print "driver=" $6, $2 }' /proc/modules
read -r line
touch /tmp/stop
wait
echo 1 >/sys/kernel/pvflush/drain
wait_until 120 grep -qx ipi /sys/kernel/pvflush/transport

echo "line=$line"
echo "transports=$first_transport $(cat /sys/kernel/pvflush/transport)"
[ "$(md5sum </tmp/data)" = "$sum" ] && echo data=intact
echo "pages=$(cat /sys/kernel/pvflush/pages)"
echo "fallbacks=$(find /sys/kernel/pvflush/fallbacks -type f ! -name hypercall_fault -exec sort -u {} +)"
echo "complaints=$(kernel_complaints | tr '\n' ' ')"
