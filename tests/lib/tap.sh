# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# TAP for shell tests, on the host and under a guest's BusyBox. A script that ends
# without calling finish has no plan, and so fails.

# note TEXT...: a comment in the log.
note() {
	printf '%s\n' "$*" | sed 's/^/# /'
}

tap_count=0

# tap_result STATUS NAME DETAIL
tap_result() {
	tap_count=$((tap_count + 1))
	if [ "$1" -eq 0 ]; then
		printf 'ok %d - %s\n' "$tap_count" "$2"
	else
		printf 'not ok %d - %s\n' "$tap_count" "$2"
		note "$3"
	fi
}

# check NAME COMMAND...: the command succeeds.
check() {
	tap_name=$1
	shift
	tap_status=0
	"$@" >&2 || tap_status=$?
	tap_result "$tap_status" "$tap_name" "status $tap_status from: $*"
}

# check_equal NAME ACTUAL EXPECTED
check_equal() {
	tap_status=0
	[ "$2" = "$3" ] || tap_status=1
	tap_result "$tap_status" "$1" "got '$2', expected '$3'"
}

# check_between NAME ACTUAL LOW HIGH
check_between() {
	tap_status=0
	{ [ "$2" -ge "$3" ] && [ "$2" -le "$4" ]; } || tap_status=1
	tap_result "$tap_status" "$1" "got '$2', expected $3 to $4"
}

# check_match NAME TEXT EXTENDED-REGEX
check_match() {
	tap_status=0
	printf '%s\n' "$2" | grep -Eq -- "$3" || tap_status=1
	tap_result "$tap_status" "$1" "no match for '$3' in: $2"
}

# check_fails NAME STATUS EXTENDED-REGEX COMMAND...: that exit status, and that text on stderr.
check_fails() {
	tap_name=$1 tap_wanted=$2 tap_pattern=$3
	shift 3
	tap_got=0
	tap_text=$("$@" 2>&1 >/dev/null </dev/null) || tap_got=$?
	tap_status=0
	[ "$tap_got" -eq "$tap_wanted" ] || tap_status=1
	printf '%s\n' "$tap_text" | grep -Eq -- "$tap_pattern" || tap_status=1
	tap_result "$tap_status" "$tap_name" \
		"got status $tap_got and '$tap_text', expected $tap_wanted and '$tap_pattern'"
}

# In a guest: prints what its kernel has complained of. The log can wrap, but the taint stays, so
# that is read too: an oops, a warning, a bad page, a machine check or a soft lock-up.
kernel_complaints() {
	{ dmesg || echo 'BUG: the log cannot be read'; } |
		grep -E 'BUG|WARNING:|Oops|Bad page|corrupted|list_(add|del) |lockup| stall'
	tap_taint=$(cat /proc/sys/kernel/tainted) || echo "the taint cannot be read"
	[ $((tap_taint & 0x42b0)) -eq 0 ] || echo "the kernel's taint is $tap_taint"
}

# bail_out REASON: fails and ends a script whose further checks would mean nothing.
bail_out() {
	printf 'Bail out! %s\n' "$1"
	exit 1
}

finish() {
	echo "1..$tap_count"
}

# Runs its arguments after the first as a command.
tap_skip_first() {
	shift
	"$@"
}

# wait_until SECONDS COMMAND...: polls until the command succeeds; fails if it never does.
wait_until() {
	# The deadline is kept in the arguments, not in a variable, so that calls can nest.
	tap_deadline=$(($(date +%s) + $1))
	shift
	set -- "$tap_deadline" "$@"
	until tap_skip_first "$@"; do
		[ "$(date +%s)" -le "$1" ] || return 1
		sleep 0.1
	done
}
