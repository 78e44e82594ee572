# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: probe.sh BUILD SETPRIV
set -u
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
PATH=$1:$PATH
hvo=/proc/sys/vm/hugetlb_optimize_vmemmap
switches=/sys/module/pvflush/parameters

# check_sick NAME CAUSE-REGEX
check_sick() {
	check_fails "the probe fails $1" 1 "$2" pvflush check --driver
}

# check_says NAME REGEX
check_says() {
	check_match "$1" "$(pvflush check --lab never)" "$2"
}

check_sick "without the driver" 'not loaded$'
check_says "check does not advise HVO without the driver" '^ +HVO +off$'

insmod /pvflush.ko
check_sick "while the driver has nothing to do" 'HVO is off.*enable_hvo=1'
check_says "check advises the switch once the hooks are on" 'HVO +off; .*enable_hvo=1'
echo 1 >$switches/enable_hvo
check "the probe passes with that switch" pvflush check --driver
closed=$(mktemp -d)
cp "$1/pvflush" "$closed"
check "it needs no root, nor a way into its own directory" \
	"$2" --reuid=1000 --regid=1000 --clear-groups /proc/self/fd/3 check --driver 3<"$closed/pvflush"
check_equal "with --json it looks at the kernel alone" \
	"$(pvflush check --driver --json | grep -E '^ "(host|kernel)"')" ' "kernel": {'

echo 0 >$hvo
check_sick "if HVO is turned off behind the driver" 'was cleared'
echo 0 >$switches/batch
check_sick "with the hooks switched off" 'hooks are off: the batch parameter is 0$'
check_fails "also with --json" 1 'batch parameter' pvflush check --driver --json
echo 1 >$hvo
check_sick "and tells of HVO that runs without them" 'HVO is on without them'
echo 1 >$switches/batch
check "it passes once they are back" pvflush check --driver
rmmod pvflush

echo 0 >$hvo
sed -i '/^[0-9]/d' "$1/driver/kernels.table"
check_says "check names a series that the table lacks" 'hugetlb hooks +none: .*unsupported'
check_says "and does not advise HVO there" '^ +HVO +off$'
check_equal "the kernel has no complaint" "$(kernel_complaints)" ""
finish
