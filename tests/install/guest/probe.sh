# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: probe.sh BUILD SETPRIV MODULES STATUS
# MODULES has a driver for each standing. STATUS is from "pvflush-kernel status".
set -u
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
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

insmod /pvflush.ko
check_equal "the driver tells the kernel's standing" "$(cat $state/kernel_status)" "${4#* }"
check_match "check finds the kernel's standing, though uname hides the point release" \
	"$(pvflush check --driver --json)" "\"support\": \"${4#* }\""
check_probe_fails "while the driver has nothing to do" 'HVO is off.*enable_hvo=1'
check_says "check advises the switch once the hooks are on" 'HVO +off; .*enable_hvo=1'
echo 1 >$switches/enable_hvo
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
modules=$3 id=${4% *}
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

check_says "check says that it cannot judge a kernel without its image" 'hugetlb hooks +unknown: .*image is missing'
sed -i 's/6\.1) echo/0.0) echo/' "$1/driver/support.sh"
check_says "check names a series without hooks" 'hugetlb hooks +none: .*unsupported'
check_says "check does not advise HVO on a series without hooks" '^ +HVO +off$'
check_equal "the kernel has no complaint" "$(kernel_complaints)" ""
finish
