# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A guest that runs a test's commands one at a time, so that the test can look at the host
# in between. PVFLUSH_TEST_DRIVER names another pvflush.ko to test.

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

programs=$build/tests/gigantic
state=/sys/kernel/pvflush
# shellcheck disable=SC2034
pool_1g=/sys/kernel/mm/hugepages/hugepages-1048576kB
# shellcheck disable=SC2034
pool_2m=/sys/kernel/mm/hugepages/hugepages-2048kB

# start_guest RUN-OPTION...
start_guest() {
	coproc { exec pvflush run --timeout 600 --copy "$programs/pin-case" \
		--copy "$programs/pin-example" --copy "$programs/use-memory" \
		--copy "$tests/lib/tap.sh" --copy "$tests/lib/kernel.sh" \
		${PVFLUSH_TEST_DRIVER:+--driver "$PVFLUSH_TEST_DRIVER"} \
		"$@" -- sh; }
	guest_pid=$!
	# Subshells do not get a coprocess's own descriptors.
	exec {to_guest}>&"${COPROC[1]}" {from_guest}<&"${COPROC[0]}"
	: >"$scratch/failed-steps"
	guest true || bail_out "The guest did not start"
}

# guest SHELL-TEXT: its output and status.
guest() {
	local line

	# shellcheck disable=SC2016 # For the guest's shell to expand.
	printf '(PATH=$PATH:%q; %s) </dev/null; echo "status: $?"\n' "$programs" "$*" >&"$to_guest"
	while read -r -u "$from_guest" line; do
		[[ $line != 'status: '* ]] || return "${line#status: }"
		printf '%s\n' "$line"
	done
	return 125
}

# must SHELL-TEXT: the same, for a step whose failure fails the test.
must() {
	guest "$@" && return
	echo "status $? from: $*" >>"$scratch/failed-steps"
	return 1
}

# put VALUE FILE
put() {
	must "echo $1 >$2"
}

counter() {
	must "cat $state/$1"
}

# kernel_does TRAIT: see tests/lib/kernel.sh.
kernel_does() {
	guest ". ${tests@Q}/lib/kernel.sh && kernel_does $1"
}

# stop_guest LABEL
stop_guest() {
	check_equal "$1: the kernel reports nothing" \
		"$(must ". ${tests@Q}/lib/tap.sh && kernel_complaints")" ''
	check_equal "$1: every step in between succeeded" "$(<"$scratch/failed-steps")" ''
	echo exit >&"$to_guest"
	check "$1: the guest ends well" wait "$guest_pid"
	exec {to_guest}>&- {from_guest}<&-
}
