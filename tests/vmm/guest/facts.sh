# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: sh facts.sh COMMAND
# Prints what a Linux guest makes of its machine, as NAME=VALUE lines, and then "ready". It runs
# the command when its input ends.

# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

echo "online=$(cat /sys/devices/system/cpu/online)"
echo "apic_ids=$(sed -n 's/^initial apicid.*: //p' /proc/cpuinfo | xargs)"
echo "siblings=$(cat /sys/devices/system/cpu/cpu0/topology/core_siblings_list)"
echo "threads=$(cat /sys/devices/system/cpu/cpu0/topology/thread_siblings_list)"
echo "flags=$(sed -n 's/^flags.*: //p' /proc/cpuinfo | head -n 1)"
echo "page_sizes=$(cd /sys/kernel/mm/hugepages && echo *)"
echo "ram=$(dmesg | sed -n 's/.*BIOS-e820: .mem \(.*\). usable/\1/p' | xargs)"
echo "top_of_ram=$(sed -n 's/.*-\(.*\) : System RAM/\1/p' /proc/iomem | tail -n 1)"
echo "paravirtual=$(dmesg | sed -n 's/.*kvm-guest: //p' | xargs)"
echo "clocks=$(cat /sys/devices/system/clocksource/clocksource0/available_clocksource)"
echo "complaints=$({
	kernel_complaints
	dmesg | grep -E 'Firmware (Bug|Warn)|ACPI (BIOS )?(Error|Warn)'
} | tr '\n' ' ')"
[ -z "${PAYLOAD:-}" ] || echo "payload=$(md5sum <"$PAYLOAD")"

# The console's interrupt, moved to the last CPU. Output that has been sent needed it.
last_cpu=$(($(nproc) - 1))
exec 3>/dev/ttyS0
irq=$(sed -n 's/^ *\([0-9]*\):.*ttyS0$/\1/p' /proc/interrupts)
echo "$last_cpu" >"/proc/irq/$irq/smp_affinity_list"
for round in 1 2 3; do
	echo "Kernel panic - not syncing: these are only a program's words, $round" >&3
	stty -F /dev/ttyS0 clocal
done
echo "last_cpu_interrupts=$(awk -v column=$((last_cpu + 2)) '/ttyS0/ { print $column }' /proc/interrupts)"

echo ready
md5sum
eval "$1"
