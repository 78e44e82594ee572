# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in the guest of pvflush-stale, which has three CPUs: guest.sh MODULE ROUNDS
# Counts stale reads with the kernel's flush, and then in a control that flushes only its own CPU.

remap() {
	before=$(cat /sys/kernel/pvflush/hypercalls)
	# Into a shared pipe, cat would splice, and hold its lock against the other victim.
	taskset 2 cat /proc/pvflush_victim >/dev/null &
	taskset 4 cat /proc/pvflush_victim >/dev/null &
	counts=$(taskset 1 cat /proc/pvflush_remap)
	wait
	# shellcheck disable=SC2086 # $counts is three numbers.
	printf '{"reads": %d, "stale_spinning": %d, "stale_halted": %d, "hypercalls": %d}' \
		$counts $(($(cat /sys/kernel/pvflush/hypercalls) - before))
}

insmod "$1" rounds="$2"
flushed=$(remap)
echo 1 >/sys/module/pvflush_stale/parameters/local_flush_only
control=$(remap)
printf '{"kernel_release": "%s", "transport": "%s", "flushed": %s, "control": %s}\n' \
	"$(uname -r)" "$(cat /sys/kernel/pvflush/transport)" "$flushed" "$control"
