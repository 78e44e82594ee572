# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in tests/driver/guest: guest.sh 'CHECK...'
# The transport kvm, in a guest of three CPUs under serve-guest. Each check begins and ends with the
# host module and the driver loaded. Those that look for stale reads need shadow paging.
# shellcheck source=tests/driver/guest/flushes.sh
. ./flushes.sh
# shellcheck source=tests/driver/guest/spare-hypercall.sh
. ./spare-hypercall.sh

exec 3<&0 4>&1
rounds=8
pause=/sys/module/pause/parameters
key=/proc/sys/kernel/sched_schedstats
no_module='off: the host has not loaded pvflush_host, or has it off'

# host FUNCTION [ARGUMENT...]: calls a function of serve-guest.
host() {
	echo "host $*" >&4
	read -r host_status host_output <&3 && must [ "$host_status" -eq 0 ] && printf %s "$host_output"
}

flushing_work() {
	cycle 32
}

transport_is() {
	read -r transport <$state/transport && [ "$transport" = "$1" ]
}

# check_transport_becomes NAME TRANSPORT
check_transport_becomes() {
	check "$1" wait_until 120 transport_is "$2"
}

# Prints the reads, and the stale ones of the spinning CPU and of the halted one.
remap() {
	taskset 2 cat /proc/pvflush_victim >/dev/null &
	spinning=$!
	taskset 4 cat /proc/pvflush_victim >/dev/null &
	cat /proc/pvflush_remap
	wait $spinning $!
}

# check_no_stale_read NAME
check_no_stale_read() {
	before=$(host counter flushes)
	check_equal "$1: no read is stale" "$(remap)" "$((68 * rounds)) 0 0"
	check_between "$1: the host module made the flushes" $(($(host counter flushes) - before)) $rounds 1000000
}

check_serving() {
	check_equal "the transport is kvm" "$(cat $state/transport $state/features/host_module | xargs)" "kvm on"
	check_equal "spare=auto takes the host module's flush for cheap" "$(cat $state/features/spare_kernel)" on
	check_equal "a grow and a shrink flush no CPU by IPI" "$(flush_ipis flushing_work)" 0
	check_equal "no flush has fallen back to IPIs" "$(fallbacks)" 0
}

check_kvm_features() {
	for feature in 'setup PV IPIs' 'PV spinlocks enabled' 'setup PV sched yield' 'setup pv remote TLB flush'; do
		check_match "the guest keeps KVM's feature: $feature" "$(dmesg | grep kvm-guest)" "$feature"
	done
	must insmod "$MODULES/kvm_call.ko"
	check_equal "KVM still answers its own hypercalls" "$(cat /proc/kvm_call)" "kvm 0"
}

check_stale_reads() {
	check_no_stale_read "with the module"
	write /sys/devices/system/cpu/cpu2/online 0
	check_between "flushes go on with a CPU off line" "$(rise hypercalls flushing_work)" 2 1000
	write /sys/devices/system/cpu/cpu2/online 1
	check_no_stale_read "after hot-plug"

	write /sys/module/pvflush_stale/parameters/local_flush_only 1
	check_match "control: without a flush, both CPUs have stale reads" "$(remap)" '^[0-9]+ [1-9][0-9]* [1-9]'
	write /sys/module/pvflush_stale/parameters/local_flush_only 0
}

# without_module TRANSPORT WORK: the module goes and comes while WORK repeats, and nobody tells the guest.
without_module() {
	: >/tmp/go-on
	while [ -e /tmp/go-on ]; do "$2"; done >/tmp/work &
	must wait_until 120 test -s /tmp/work

	host unload
	check_transport_becomes "when the module goes, the transport becomes $1" "$1"
	# The features' files change when the update ends, which is after the next transport has started.
	check "the feature host_module says that the module has gone" \
		wait_until 120 grep -qxF "$no_module" $state/features/host_module
	host load
	check_transport_becomes "the driver finds the module again by itself" kvm

	rm /tmp/go-on
	wait
}

# Keeps the driver from acting on a change of the host, by pausing a task in an update of the features.
hold_updates() {
	must insmod "$MODULES/pause.ko" function=flush_must_restart
	sh -c "echo \$\$ >$pause/pid && echo 1 >$switches/hypercall" &
	held_task=$!
	must wait_until 120 grep -q Y $pause/paused
}

release_updates() {
	write $pause/paused N
	must wait "$held_task"
	must rmmod pause
}

check_flushes_that_find_no_module() {
	hold_updates
	host unload
	faults=$(cat $state/fallbacks/hypercall_fault)
	check_equal "no read is stale while the driver calls a module that has gone" \
		"$(cat $state/transport) $(remap)" "kvm $((68 * rounds)) 0 0"
	check_between "the flushes that find no module are counted" \
		$(($(cat $state/fallbacks/hypercall_fault) - faults)) $((rounds / 2)) 1000000
	host load
	release_updates
}

# remap_without_module TRANSPORT
remap_without_module() {
	without_module "$1" remap
	check_equal "no read is stale while the module goes and comes" "$(sort -u /tmp/work)" "$((68 * rounds)) 0 0"
}

check_falling_back_to_ipis() {
	remap_without_module ipi
}

check_falling_back_to_our_vmm() {
	remap_without_module pvflush
}

secret_memory_work() {
	must broadcast-work secret 20 && echo 'one round'
}

check_falling_back_to_hyperv() {
	set_switch hyperv 1
	check "the host module is preferred to Hyper-V" transport_is kvm
	check_equal "hyperv=1 does not count as refused while the module serves" "$(cat $state/refused)" ""
	without_module hyperv secret_memory_work
	must insmod "$MODULES/kvm_call.ko"
	check_equal "KVM has its hypercalls back with the module" "$(cat /proc/kvm_call)" "kvm 0"
}

check_switch() {
	set_switch host_module 0
	before=$(host counter calls)
	check_between "with host_module=0, flushes are IPIs" "$(flush_ipis flushing_work)" 4 200
	check_equal "with host_module=0, the module gets no call" "$(host counter calls)" "$before"
	set_switch host_module 1
	check "host_module=1 returns once the transport is kvm" transport_is kvm
}

check_failed_start() {
	set_switch host_module 0
	must insmod "$MODULES/mishaps.ko" spoil_hypercall=version
	set_switch host_module 1
	check_match "a start whose first call fails leaves the flushes to IPIs" \
		"$(cat $state/transport $state/transport_reason | xargs)" '^ipi the first hypercall failed'
	must rmmod mishaps
	check_transport_becomes "the driver tries a failed start again by itself" kvm
}

check_probes_wake_nobody() {
	write $tracing/events/timer/timer_start/enable 1
	echo >$tracing/trace
	must wait_until 120 grep -q probe_if_due $tracing/trace
	write $tracing/events/timer/timer_start/enable 0
	check_equal "every timer that probes is deferrable" "$(grep probe_if_due $tracing/trace | grep -vc 'flags=D')" 0
}

check_waiting() {
	check_spare_text
	check_flushes_wait
}

check_populate() {
	write $gigantic/nr_hugepages 1
	must huge-map use 1G
	check_between "our VMM still populates a 1 GiB page" "$(cat $state/populated_bytes)" $((1 << 30)) $((2 << 30))
	write $gigantic/nr_hugepages 0
	check_between "our VMM still discards freed pages" "$(rise discarded_bytes flushing_work)" $((64 << 20)) $((2 << 30))
	check_equal "the host module got no batch that it does not serve" "$(host counter refusals/bad_batch)" 0
}

# $PLAIN_MODULE offers flushes, but neither that they are cheap nor that they serialise.
check_other_offer() {
	spare auto,text
	check "spare=text follows the module's offer" feature_is_on spare_text
	check_between "control: patches spare sleepers while the module serialises" "$(rise spared_text flip $key 4)" 1 1000

	hold_updates
	host unload
	host load "$PLAIN_MODULE"
	check_equal "a flush that does not serialise spares no sleeper a patch's IPI" "$(rise spared_text flip $key 4)" 0
	release_updates
	check_match "spare=text stops on a host that does not serialise" "$(cat $state/features/spare_text)" \
		'^off: .*serialising flushes'
	check_match "the other host's module carries the flushes, which spare=auto takes for dear" \
		"$(cat $state/transport $state/features/spare_kernel | xargs)" '^kvm off: spare is auto'
	spare auto
	check_match "the driver says so before it is asked for spare=text" "$(cat $state/features/spare_text)" \
		'^off: .*serialising flushes'
	spare auto,text
	host unload
	host load
	check "spare=text starts again on a host that serialises" wait_until 120 feature_is_on spare_text
	spare auto
}

# The boot option clearcpuid=vmmcall makes the kernel expect Intel's instruction, and taints it.
check_other_vendor() {
	check_equal "the kernel does not know of VMMCALL" "$(grep -cw vmmcall /proc/cpuinfo)" 0
	check_serving
	check_equal "the kernel has no complaint" "$(kernel_complaints)$(failed_steps)" ""
	finish
	exit
}

must insmod "$STALE_MODULE" rounds=$rounds
overcommit 4
load_watched_driver spare=auto
for one_check in $1; do
	"$one_check"
	note "$one_check ended at $(cut -d ' ' -f 1 /proc/uptime) s"
done
check_unloading
finish_cleanly
