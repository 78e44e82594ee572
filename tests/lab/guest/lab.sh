# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: lab.sh DRIVER VMM [ARG...]
# Runs in the Intel lab. It copies stdin to stdout, runs the VMM's self-test and then the VMM, and tries
# the driver on the lab's own kernel. It reports in NAME=VALUE lines on stderr, and ends with status 42.
cat
exec >&2
driver=$1
shift

echo "kvm_intel=$(cat /sys/module/kvm_intel/parameters/vpid /sys/module/kvm_intel/parameters/ept | xargs)"
echo "probe=$("$1" --probe)"
"$@" >/dev/null
echo "vmm=$?"

insmod "$driver"
sh "${0%/*}/resize.sh"
rmmod pvflush
echo "rmmod=$?"
exit 42
