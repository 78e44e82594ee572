# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: probe.sh BUILD SETPRIV MODULES STATUS HOST-STATUS NODE-EXPORTER
# MODULES has a driver for each standing. The two statuses are from pvflush-kernel.
set -u
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=tests/install/guest/metrics.sh
. "$(dirname "$0")/metrics.sh"
PATH=$1:$PATH
hvo=/proc/sys/vm/hugetlb_optimize_vmemmap
state=/sys/kernel/pvflush
switches=/sys/module/pvflush/parameters

# check_probe_fails NAME CAUSE-REGEX
check_probe_fails() {
	check_fails "the probe fails $1" 1 "$2" pvflush check --driver
}

# check_says NAME REGEX
check_says() {
	check_match "$1" "$(pvflush check --lab never)" "$2"
}

# A script stands in for QEMU, so that there seems to be a lab. Starting that lab would fail the check.
printf '#!/bin/sh\n' >/bin/qemu-system-x86_64 && chmod +x /bin/qemu-system-x86_64
check_match "inside a VM, check starts no lab unasked" "$(pvflush check 2>&1; echo "status $?")" \
	'engines +not tested: .*--lab always'
check "inside a VM, check passes without a lab" pvflush check
for option in --lab=always --lab-npt=off; do
	check_fails "check $option asks for the lab" 1 'testing the flush engines in the lab' pvflush check $option
done

check_probe_fails "without the driver" 'not loaded$'
check_says "check does not advise HVO without the driver" '^ +HVO +off$'
start_exporter "$6"
check_metrics "the metrics tell of a missing driver" 'pvflush_driver_healthy 0' 'pvflush_driver_loaded 0'

insmod /pvflush.ko
check_equal "the driver tells the kernel's standing" "$(cat $state/kernel_status)" "${4#* }"
check_match "check finds the kernel's standing, though uname hides the point release" \
	"$(pvflush check --driver --json)" "\"support\": \"${4#* }\""
check "the probe passes with HVO off, while pages are zeroed only once" pvflush check --driver
echo 0 >$switches/zero_once
check_probe_fails "while the driver has nothing to do" 'HVO is off.*enable_hvo=1'
check_says "check advises the switch once the hooks are on" 'HVO +off; .*enable_hvo=1'

# Without enable_hvo, the driver leaves the pages of an existing pool as they are.
echo 8 >/proc/sys/vm/nr_hugepages && echo 1 >$hvo
check_match "the probe does not say \"at work\" of a pool that saves nothing" "$(pvflush check --driver | xargs)" \
	'^driver [^ ]+ is on, but saves no memory: .* 0 of 8 pages optimised not optimised .* memory saved 0.0 MiB$'
# Each of the new pages saves 28 KiB.
echo 28 >/proc/sys/vm/nr_hugepages
check_match "the probe shows how much of the pool is optimised, and the memory saved" "$(pvflush check --driver | xargs)" \
	'^driver [^ ]+ is at work: .* 20 of 28 pages optimised .* memory saved 0.5 MiB$'
check_metrics "node_exporter serves the pool, the memory saved and the counters" 'pvflush_driver_healthy 1' \
	'pvflush_pool_pages{page_bytes="2097152"} 28' 'pvflush_pool_optimized_pages{page_bytes="2097152"} 20' \
	'pvflush_saved_bytes 573440' 'pvflush_pages_total 20' 'pvflush_feature_on{feature="hvo"} 1' \
	'pvflush_fallbacks_total{cause="hypercall_fault"} 0'
echo 0 >/proc/sys/vm/nr_hugepages && echo 0 >$hvo

echo 1 >$switches/enable_hvo
echo 1 >$switches/hyperv
check_probe_fails "if a switch that was asked for is refused" '^pvflush: hyperv was asked for, but is off: .'
check_metrics "the metrics name a switch that is refused" 'pvflush_driver_healthy 0' \
	'pvflush_feature_refused{feature="hyperv"} 1' 'pvflush_feature_refused{feature="enable_hvo"} 0'
echo 0 >$switches/hyperv
check "the probe passes with enable_hvo=1" pvflush check --driver
closed=$(mktemp -d)
cp "$1/pvflush" "$closed"
check "the probe needs no root, and no access to its own directory" \
	"$2" --reuid=1000 --regid=1000 --clear-groups /proc/self/fd/3 check --driver 3<"$closed/pvflush"
check_equal "the probe with --json looks at the kernel alone" \
	"$(pvflush check --driver --json | grep -E '^ "(host|kernel)"')" ' "kernel": {'

echo 0 >$hvo
check_probe_fails "if HVO is turned off behind the driver" 'was cleared'
echo 0 >$switches/batch
check_probe_fails "with the hooks switched off" 'hooks are off: the batch parameter is 0$'
check_fails "the probe with --json fails with the hooks switched off" 1 'batch parameter' pvflush check --driver --json
echo 1 >$hvo
check_probe_fails "if HVO is on without the hooks" 'HVO is on without them'
echo 1 >$switches/batch
check "the probe passes once the hooks are back" pvflush check --driver
rmmod pvflush

echo 0 >$hvo
# check_standing NAME REGEX MODULE [PARAMETER...]: of the standing, the hugetlb hooks and spare=mm.
modules=$3 id=${4% *} host_id=${5% *}
check_standing() {
	name=$1 pattern=$2 module=$modules/$3.ko
	shift 3
	insmod "$module" spare=mm "$@"
	check_match "$name" "$(cat $state/kernel_status $state/features/hvo $state/features/spare_mm | tr '\n' '|')" "$pattern"
	rmmod pvflush
}

check_standing "new code keeps all hooks off, and the driver advises qualify" \
	'^unchecked\|off: .*run: pvflush qualify .*\|off: .*not been reviewed' unchecked
check_standing "the id of other code changes nothing" '^unchecked\|off: ' unchecked qualified="0${id}"
check_standing "the id of a pass turns on the thin hooks, and no hook that skips the kernel's code" \
	'^qualified\|on\|off: .*not been reviewed' unchecked qualified=other qualified="$id"
insmod "$modules/unchecked.ko" enable_hvo=1
echo "0$id" >$switches/qualified
check_probe_fails "after the id of other code is written" 'is unchecked'
echo "$id" >$switches/qualified
check "the id of a pass turns on the hooks and HVO in a driver that is loaded" pvflush check --driver
rmmod pvflush
check_standing "the id of a pass does not turn on hooks that need a review" \
	'^needs-review\|off: .*not been reviewed.*\|off: ' needs-review qualified="$id"
check_standing "force=1 turns on hooks that need a review" '^needs-review\|on\|on\|$' needs-review force=1
check_standing "a driver that was built without the image keeps all hooks off, and says why" \
	'^unidentified\|off: .*unidentified: it is made up\|off: ' unidentified qualified="$id" qualified=

insmod "$modules/faulty.ko" enable_hvo=1 force=1 qualified="$id"
check_equal "on a faulty kernel, HVO stays off whatever force and qualified say" "$(cat $hvo $state/kernel_status | xargs)" "0 faulty"
for feature in hvo enable_hvo; do
	check_equal "on a faulty kernel, the feature $feature says why it is off" \
		"$(cat $state/features/$feature)" "off: HVO is broken in this kernel: it is made up"
done
rmmod pvflush

# shellcheck source=tests/install/guest/known-kvm.sh
. "$(dirname "$0")/known-kvm.sh"

check_says "check says that it cannot judge a kernel without its image" 'hugetlb hooks +unknown: .*image is missing'
sed -i 's/6\.1) echo/0.0) echo/' "$1/driver/support.sh"
check_says "check names a series without hooks" 'hugetlb hooks +none: .*unsupported'
check_says "check does not advise HVO on a series without hooks" '^ +HVO +off$'
check_equal "the kernel has no complaint" "$(kernel_complaints)" ""
finish
