# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Every CPU resizes the pool at once, under the kernel's watchdogs.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

rounds=10
cpus=$(nproc)

load_driver
check_equal "the soft-lockup watchdog is on" "$(cat /proc/sys/kernel/soft_watchdog)" 1

resize_on_every_cpu() {
	for cpu in $(seq 0 $((cpus - 1))); do
		taskset -c "$cpu" sh -c "for round in \$(seq $rounds); do
			echo 64 >$small/nr_hugepages && echo 0 >$small/nr_hugepages || exit
		done; echo $cpu >>/tmp/finished" &
	done
	wait
}

check_between "the resizes go through the hypercall" "$(rise hypercalls resize_on_every_cpu)" \
	$((2 * rounds)) $((4 * rounds * cpus))
check_equal "every CPU finished its rounds" "$(wc -l </tmp/finished)" "$cpus"
check_equal "the pool is empty" "$(pool)" "$empty"
check_equal "nothing fell back" "$(fallbacks)" 0
finish_cleanly
