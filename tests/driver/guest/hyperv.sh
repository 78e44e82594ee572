# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: hyperv.sh CHECK-FUNCTION [ARGUMENT...]
# The Hyper-V transport under QEMU, with three CPUs.
# shellcheck source=tests/driver/guest/flushes.sh
. ./flushes.sh

must insmod "$MODULES/kvm_call.ko"
overcommit 4
working='hyperv the VMM serves the Hyper-V hypercall'

flushing_work() {
	cycle 32
}

transport() {
	cat $state/transport $state/transport_reason | tr '\n' ' ' | sed 's/ $//'
}

# check_refusal REASON
check_refusal() {
	check_equal "the driver refuses: $1" "$(transport)" "ipi $1"
	check_match "the driver logs its refusal" "$(dmesg)" "pvflush: flush is off: $1"
}

check_flushes() {
	check_equal "the transport is Hyper-V" "$(transport)" "$working"
	check_equal "the feature hyperv is on" "$(cat $state/features/hyperv)" on
	check_equal "spare=auto takes Hyper-V's flush for cheap" "$(cat $state/features/spare_kernel)" on
	check_between "a grow and a shrink take few hypercalls" "$(rise hypercalls flushing_work)" 2 4
	check_equal "a grow and a shrink flush no CPU by IPI" "$(flush_ipis flushing_work)" 0
	check_between "other flushes spare sleepers" "$(rise spared_kernel other_flushes)" 1 1000
	check_hot_plug 2 4
	check_equal "no flush has fallen back to IPIs" "$(fallbacks)" 0
}

check_on_kvm() {
	check_between "without the driver, flushes are IPIs" "$(flush_ipis flushing_work)" 6 200
	check_unchecked_kernel hyperv hyperv=1
	load_watched_driver
	check_equal "Hyper-V is not used unasked" "$(cat $state/transport /proc/kvm_call | xargs)" "ipi kvm 0"
	set_switch hyperv 1
	check_flushes
	check_match "with hyperv=1, Hyper-V answers KVM's hypercalls" "$(cat /proc/kvm_call)" '^hyperv 81'

	set_switch spare all
	check_equal "Hyper-V serves neither spare_text nor populate" \
		"$(cat $state/features/spare_text $state/features/populate | grep -Ec '^off: the (hyperv transport does not serve|VMM does not offer)')" 2
	set_switch spare auto

	for switch in hyperv hypercall; do
		set_switch $switch 0
		check_equal "$switch=0 gives KVM its hypercalls back" \
			"$(cat $state/transport /proc/kvm_call | xargs)" "ipi kvm 0"
		check_match "with $switch=0, spare_kernel says why it is off" \
			"$(cat $state/features/spare_kernel)" '^off: .+'
		check_between "with $switch=0, flushes are IPIs again" "$(flush_ipis flushing_work)" 4 200
		set_switch $switch 1
	done

	# ptp_kvm loads only where the host's clock is the TSC. The driver has to give way before it tries.
	if modprobe ptp_kvm; then
		check_equal "ptp_kvm has KVM's hypercalls" "$(cat /proc/kvm_call)" "kvm 0"
		must rmmod ptp_kvm
	fi
	check_match "the driver gives way to ptp_kvm" "$(dmesg)" 'flush is off: .*break the ptp_kvm clock'
	check_equal "the transport is back when ptp_kvm has gone" "$(transport)" "$working"

	# Opening /dev/snapshot is the first step of a hibernation, and closing it the last.
	check_equal "a hibernation clears the guest OS id" "$(cat /proc/kvm_call 3</dev/snapshot)" "kvm 0"
	check_equal "the transport is back after a hibernation" "$(transport)" "$working"

	: >/tmp/go-on
	while [ -e /tmp/go-on ] && cycle 32; do :; done &
	for value in 0 1 0 1; do
		must taskset 2 sh -c "echo $value >$switches/hyperv"
	done
	check_equal "switching under load loses no hypercall" "$(fallbacks)" 0
	check "the driver unloads during resizes" taskset 2 rmmod pvflush
	rm /tmp/go-on
	wait
	check_equal "KVM's hypercalls work after unloading" "$(cat /proc/kvm_call)" "kvm 0"
}

check_on_hyperv() {
	check_match "Linux takes the machine for Hyper-V" "$(dmesg)" 'Hypervisor detected: Microsoft'
	before=$(cat /proc/kvm_call)
	check_match "Linux has set a guest OS id" "$before" '^hyperv 81'
	load_watched_driver hyperv=1
	check_flushes
	check_equal "loading leaves Linux's guest OS id alone" "$(cat /proc/kvm_call)" "$before"
	check "the driver unloads" rmmod pvflush
	check_equal "unloading leaves Linux's guest OS id alone" "$(cat /proc/kvm_call)" "$before"
}

# check_refused FEATURE
check_refused() {
	must insmod /pvflush.ko hyperv=1
	check_refusal "Hyper-V's hypercalls would break $1; turn that off in the VMM"
	check_equal "KVM's hypercalls work after the refusal" "$(cat /proc/kvm_call)" "kvm 0"
}

# Where the flush hooks cannot start, the guest OS id must not stay set.
check_without_ftrace() {
	write $tracing/events/remote/enable 0
	: >$tracing/kprobe_events
	write /proc/sys/kernel/ftrace_enabled 0
	must insmod /pvflush.ko hyperv=1
	check_equal "without ftrace, KVM keeps its hypercalls" \
		"$(cat $state/transport /proc/kvm_call | xargs)" "ipi kvm 0"
}

check_not_offered() {
	must insmod /pvflush.ko hyperv=1
	check_match "the driver says what is missing" "$(transport)" '^ipi the VMM does not offer the Hyper-V flush'
}

"$@"
finish_cleanly
