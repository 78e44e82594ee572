# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
# The part of probe.sh about the host module: which KVM it serves, and what check says of that.
# $modules has host.ko, built for unchecked code, and a kvm-amd.ko that differs from the installed one in
# its build id alone.

host_state() {
	(cd /sys/kernel/pvflush_host && cat kernel_status serving serialise | tr '\n' '|')
}

check_says "check says that the host module is not loaded" 'host module +not loaded$'
insmod "$modules/host.ko" qualified="$id"
check_match "the host module serves nothing on new code, even with the driver's pass" "$(host_state)" \
	'^unchecked\|off: .*run: pvflush qualify --host-module .*\|off: '
check_says "check says why the host module does not serve" 'serving +off: .*unchecked'
check_metrics "the metrics say that the host module does not serve" 'pvflush_host_serving 0'

echo "$host_id" >/sys/module/pvflush_host/parameters/qualified
check_match "a pass lets the host module serve, but not promise to serialise" "$(host_state)" \
	'^qualified\|on\|off: .*not been reviewed'
check_says "check reports the host module" 'host module +loaded, version .*; this KVM is qualified$'
check_metrics "the metrics cover the host module" 'pvflush_host_serving 1' 'pvflush_host_calls_total 0' \
	'pvflush_host_refusals_total{cause="bad_batch"} 0'

modprobe kvm_amd || bail_out "kvm_amd does not load"
check_match "the host module goes on serving when the kvm_amd that it knows is loaded" "$(host_state)" '^qualified\|on\|'
rmmod kvm_amd && insmod "$modules/kvm-amd.ko"
check_match "the host module stops serving when another build of kvm_amd is loaded" "$(host_state)" \
	'^unidentified\|off: the loaded kvm_amd is not the one'
rmmod pvflush_host && insmod "$modules/host.ko" qualified="$host_id"
check_match "the host module does not start beside another build of kvm_amd" "$(host_state)" '^unidentified\|off: '
rmmod kvm_amd
check_match "the host module serves again once that kvm_amd has gone" "$(host_state)" '^qualified\|on\|'
rmmod pvflush_host
