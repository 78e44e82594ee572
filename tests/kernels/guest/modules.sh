# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: modules.sh [SOFT-DEPENDENCY]
# What --module has loaded, and what modprobe can; see ../modules.test.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

loaded() {
	for name; do
		grep -q "^$name " /proc/modules || return
	done
}

check_equal "a parameter reaches a module that is loaded anyway" \
	"$(cat /sys/module/virtio_blk/parameters/queue_depth)" 16
check_match "a parameter reaches a module that is built in" "$(cat /sys/module/8250/parameters/skip_txen_test)" '^[Y1]$'
check_match "a parameter reaches the driver" "$(cat /sys/module/pvflush/parameters/batch)" '^[N0]$'
check_equal "a parameter reaches a module that was loaded as a dependency" "$(cat /sys/module/ip_set/parameters/max_sets)" 7
[ $# -eq 0 ] || check "a soft dependency is loaded" loaded "$1"
check "ext4 mounts" sh -c 'mkdir /mnt && mount -t ext4 /dev/vda /mnt'
check_equal "no module has been fetched so far" "$(find /lib/modules -name '*.ko*')" ""

check "modprobe takes parameters" modprobe dummy numdummies=2
check "the parameters of modprobe reach the module" test -d /sys/class/net/dummy1
modprobe brd rd_nr=1 &
modprobe nls_utf8 &
modprobe nls_utf8 &
modprobe fs-vfat
wait
check "several modprobes run at once, with an alias and dependencies" loaded brd nls_utf8 vfat fat
check "modprobe removes a module, and loads it again" sh -c 'modprobe -r dummy && ! grep ^dummy /proc/modules && modprobe dummy'
check "modprobe loads the driver again" sh -c 'rmmod pvflush && modprobe pvflush && test -d /sys/kernel/pvflush'
check_fails "modprobe names a module that the kernel lacks" 1 'nonesuch not found' modprobe nonesuch
check "the kernel gets a module that it asks for" ip link add type veth
check_equal "the log is clean" "$(kernel_complaints)" ""
finish
