# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Checks of the flush hooks, which hold with the hugetlb hooks and without. The guest has three
# CPUs, and a VMM that serves the hypercall. The script that sources this defines flushing_work.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

# Flushes then start on CPU 0, and one that runs on another CPU came by IPI.
must taskset -p 1 $$ >/dev/null

set_switch() {
	write "$switches/$1" "$2"
}

# cycle PAGES: grows the pool to that size, and empties it again.
cycle() {
	resize "$1" && read -r grown <$small/nr_hugepages && must [ "$grown" -eq "$1" ] && resize 0
}

# Giving back a module's memory flushes kernel addresses that are not hugetlb's.
other_flushes() {
	must rmmod vmemmap_audit && must insmod "$MODULES/vmemmap_audit.ko"
}

# flush_ipis COMMAND...: prints how many flushes CPUs 1 and 2 ran, by the kernel's own record.
flush_ipis() {
	write $tracing/events/remote/enable 1
	echo >$tracing/trace
	must "$@" >&2
	awk '$1 == "entries:" || $1 == "overrun:" { n += $2 } END { print n }' \
		$tracing/per_cpu/cpu[12]/stats
	write $tracing/events/remote/enable 0
}

count_calls remote do_kernel_range_flush do_flush_tlb_all
write $tracing/events/remote/enable 0

# load_watched_driver PARAMETER...: has flush_ipis count the driver's own IPIs too.
load_watched_driver() {
	must insmod /pvflush.ko "$@"
	count_calls remote pvflush:flush_this_cpu
	write $tracing/events/remote/enable 0
}

# traced COMMAND...: prints the driver's events.
traced() {
	echo >$tracing/trace
	write $tracing/events/pvflush/enable 1
	must "$@"
	write $tracing/events/pvflush/enable 0
	cat $tracing/trace
}

check_hypercall_switch() {
	set_switch hypercall 0
	check_equal "hypercall=0 makes no hypercall" "$(rise hypercalls flushing_work)" 0
	check_equal "with hypercall=0, the transport is ipi for that reason" "$(cat $state/transport $state/transport_reason | xargs)" \
		"ipi the hypercall parameter is 0"
	set_switch hypercall 1
}

# check_hot_plug LOW HIGH: flushing_work makes between LOW and HIGH hypercalls.
check_hot_plug() {
	write /sys/devices/system/cpu/cpu1/online 0
	check_between "flushes go on with a CPU off line" "$(rise hypercalls flushing_work)" "$1" "$2"
	write /sys/devices/system/cpu/cpu1/online 1
	check "a CPU that is back on line can use new huge pages" taskset 2 huge-map use 4
}

traced_work() {
	traced flushing_work >/tmp/trace
}

# check_fallbacks LOW HIGH: flushing_work makes between LOW and HIGH hypercalls.
check_fallbacks() {
	check_equal "no flush has fallen back to IPIs so far" "$(fallbacks)" 0
	for mishap in version:hypercall_error address:hypercall_fault; do
		must insmod "$MODULES/mishaps.ko" spoil_hypercall="${mishap%:*}"
		check_between "a hypercall with a bad ${mishap%:*} is counted" \
			"$(rise "fallbacks/${mishap#*:}" traced_work)" "$1" "$2"
		check_equal "with a bad ${mishap%:*}, every flush is left to IPIs" \
			"$(grep -o 'transport=.*' /tmp/trace | sort -u)" transport=ipi
		check_between "with a bad ${mishap%:*}, the IPIs reach both other CPUs" \
			"$(flush_ipis flushing_work)" $((2 * $1)) $((2 * $2))
		must rmmod mishaps
	done
}

# check_unchecked_kernel TRANSPORT PARAMETER...: call it while no driver is loaded. A driver that was
# built for another build of this release has no check that applies to the running kernel.
check_unchecked_kernel() {
	expected_transport=$1
	shift
	sed 's/#1 SMP/#2 SMP/g' /pvflush.ko >/tmp/other-build.ko
	must insmod /tmp/other-build.ko "$@"
	check_equal "on an unchecked kernel, the driver hooks nothing by default" "$(hooked_functions)" 0
	check_match "on an unchecked kernel, the transport is ipi for that reason" \
		"$(cat $state/transport $state/transport_reason | xargs)" \
		'^ipi spare does not name kernel, and the module was built for another kernel'
	set_switch spare auto,kernel
	check_equal "on an unchecked kernel, spare=kernel starts the transport" \
		"$(cat $state/transport)" "$expected_transport"
	check_between "on an unchecked kernel, spare=kernel installs hooks" "$(hooked_functions)" 2 3
	check_between "on an unchecked kernel, spare=kernel spares sleepers" \
		"$(rise spared_kernel broadcast-work secret 20)" 1 1000
	set_switch spare auto
	check_equal "on an unchecked kernel, spare=auto takes the hooks away again" "$(hooked_functions)" 0
	must rmmod pvflush
}

check_unloading() {
	: >/tmp/go-on
	# rmmod waits, in Tasks RCU, for each task to sleep or to take a tick in user mode. In Bochs this
	# loop spends so little time in user mode that it has to sleep.
	while [ -e /tmp/go-on ] && cycle 300; do : >/tmp/cycled && sleep 0.01; done &
	must wait_until 300 test -e /tmp/cycled
	check "the driver unloads during resizes" taskset 2 rmmod pvflush
	rm /tmp/go-on
	wait
}
