# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: run.sh HOST-MODULE VMM GUEST
# The test of a host's KVM, on that host. Each line of its output begins with a word and a colon, by
# which pvflush-kvm-verdict finds it.
set -eu

module=$1 vmm=$2 guest=$3
state=/sys/kernel/pvflush_host
# The taints of an out-of-tree module and of an unsigned one.
harmless_taints=0x3000

# run_guest WORD
run_guest() {
	"$vmm" --kernel "$guest" --memory 128M --cpus 4 --append 'cpus=4 verdict kvm' </dev/null | tr -d '\r' | sed "s/^/$1: /"
}

echo "npt: $(cat /sys/module/kvm_amd/parameters/npt)"
run_guest stock

insmod "$module"
echo "serving: $(cat $state/serving)"
run_guest served
echo "flushes: $(cat $state/flushes)"
rmmod pvflush_host

dmesg | grep -E 'BUG|WARNING:|Oops|lockup| stall' | sed 's/^/complaint: /'
# The log can wrap, but a taint stays.
taint=$(cat /proc/sys/kernel/tainted)
[ $((taint & ~harmless_taints)) -eq 0 ] || echo "complaint: the kernel's taint is $taint"
