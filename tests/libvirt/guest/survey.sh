# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: survey.sh FILE
# In a guest with two disks and a network card: describes the machine in FILE, resizes the pool with
# and without batching, copies stdin to the first disk and to stdout, and exits with 7.

call_ipis() {
	awk '$1 == "CAL:" { for (i = 2; i <= NF; i++) sum += $i; print sum }' /proc/interrupts
}

# resize BATCH: prints the pool's size once grown, and the IPIs that growing and shrinking took.
resize() {
	echo "$1" >/sys/module/pvflush/parameters/batch
	before=$(call_ipis)
	echo 97 >/proc/sys/vm/nr_hugepages
	grown=$(cat /proc/sys/vm/nr_hugepages)
	echo 1 >/proc/sys/vm/nr_hugepages
	echo 1 >/sys/kernel/pvflush/drain
	echo "ipis_$1=$(($(call_ipis) - before))"
	echo "pool_$1=$grown"
}

{
	echo "cpus=$(nproc)"
	echo "transport=$(cat /sys/kernel/pvflush/transport)"
	echo "paravirt=$(dmesg | grep -E 'kvm-(guest|clock)' | tr '\n' ' ')"
	echo "read_only=$(cat /sys/block/vd[ab]/ro | tr -d '\n')"
	echo "second_disk=$(head -n 1 /dev/vdb)"
	echo "cards=$(cd /sys/class/net && echo eth*)"

	# Waking a process on the other vCPU would take an IPI too.
	taskset -p 1 $$ >/dev/null
	# One page stays in the pool, so that the kernel's static key is not patched in between.
	echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
	echo 1 >/proc/sys/vm/nr_hugepages
	resize 0
	resize 1
	echo "pages=$(cat /sys/kernel/pvflush/pages)"
} >"$1"
echo to stderr >&2
tee /dev/vda
exit 7
