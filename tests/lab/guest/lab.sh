# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: lab.sh DRIVER VMM [ARG...]
# In the lab: copies stdin to stdout, and prints NAME=VALUE lines on stderr.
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
