# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

# The oldest series flushes once for each huge page, so the driver's effect is easy to see.
series=$(table_kernels oldest)

# enter_lab [LAB-OPTION...] -- [WRAPPER...]: starts the calling script again inside a lab, even with
# hardware KVM, so that it can be root. There it sets $kernel to the options for $series, which
# are looked up outside because each process costs a quarter of a second in the lab.
enter_lab() {
	if [ -z "${PVFLUSH_TEST_IMAGE:-}" ]; then
		rm -rf "$scratch"
		PVFLUSH_TEST_IMAGE=$(pvflush-kernel image "$series") || exit
		PVFLUSH_TEST_DRIVER=$(pvflush-kernel driver "$series") || exit
		export PVFLUSH_TEST_IMAGE PVFLUSH_TEST_DRIVER PVFLUSH_BUILD=$build
		exec pvflush lab --timeout 1200 "$@" "$(readlink -f "$0")"
	fi
	# shellcheck disable=SC2034 # For the calling script.
	kernel=(--kernel "$PVFLUSH_TEST_IMAGE/vmlinux" --modules "$PVFLUSH_TEST_IMAGE/modules"
		--driver "$PVFLUSH_TEST_DRIVER")
}

# read_facts: adds a guest's lines "NAME=value" on stdin to $facts, and logs them.
declare -A facts
read_facts() {
	local line
	while read -r line; do
		echo "# $line"
		# shellcheck disable=SC2034 # For the calling script.
		[[ $line != ?*=* ]] || facts[${line%%=*}]=${line#*=}
	done
}

# descendants PID
descendants() {
	local child
	for child in $(pgrep -P "$1"); do
		echo "$child"
		descendants "$child"
	done
}

# ended PID...: none of them runs. One that nobody has reaped yet counts as ended.
ended() {
	[ $# -gt 0 ] && ! ps -o state= -p "$*" | grep -qv Z
}
