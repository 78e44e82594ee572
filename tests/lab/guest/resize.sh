# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# With the driver loaded: grows and shrinks the pool, and prints NAME=VALUE lines.
echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
echo 64 >/proc/sys/vm/nr_hugepages
echo "pool=$(cat /proc/sys/vm/nr_hugepages)"
echo 0 >/proc/sys/vm/nr_hugepages
echo 1 >/sys/kernel/pvflush/drain
for name in batches hypercalls transport; do
	echo "$name=$(cat /sys/kernel/pvflush/$name)"
done
echo "cpu=$(grep -m 1 '^model name' /proc/cpuinfo)"
echo "flags=$(grep -m 1 '^flags' /proc/cpuinfo | tr ' ' '\n' | grep -xE 'pcid|ibt' | xargs)"
echo "complaints=$(dmesg | grep -cE 'BUG|WARNING:|Oops|Missing ENDBR')"
