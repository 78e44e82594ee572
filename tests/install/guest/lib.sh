# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# In a guest: checks of whether the driver's hugetlb hooks are on. Sourcing this turns HVO on.
set -u

# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap

hooks() {
	cat /sys/kernel/pvflush/features/hvo
}

# Prints the pool's size after a grow and after a shrink, and whether the driver did the work.
resize_and_tell() {
	before=$(cat /sys/kernel/pvflush/pages)
	for pages in 8 0; do
		echo $pages >/proc/sys/vm/nr_hugepages
		printf '%s ' "$(cat /proc/sys/vm/nr_hugepages)"
	done
	if [ "$(cat /sys/kernel/pvflush/pages)" -gt "$before" ]; then echo driver; else echo stock; fi
}

# check_on NAME: of the driver that is loaded.
check_on() {
	check_equal "$1" "$(hooks), $(resize_and_tell)" "on, 8 0 driver"
}

# check_off NAME REASON-REGEX: the driver is loaded, says why in sysfs and in the log, and leaves the pool alone.
check_off() {
	check_match "$1" "$(hooks), $(resize_and_tell), $(dmesg | grep 'hvo is off' | tail -n 1)" \
		"^off: .*$2.*, 8 0 stock, .*pvflush: hvo is off: .*$2"
}

# reload MODULE [PARAMETER...]
reload() {
	{ [ ! -d /sys/module/pvflush ] || rmmod pvflush; } && insmod "$@" && return
	bail_out "cannot load $*"
}

finish_with_clean_log() {
	check_equal "the kernel log is clean" "$(kernel_complaints)" ""
	finish
}
