# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the two tests of "pvflush qualify" have in common. Each runs guests, and prints its verdicts as
# TAP. This file makes $scratch, where a guest's console is saved, and sets $status with a failure.
# shellcheck disable=SC2034
set -uo pipefail

readonly FOUND_FAULT=1 TIMED_OUT=124 FAILED=125
count=0 status=0

scratch=$(mktemp -d) || exit $FAILED
trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT

# is_the_guests_doing STATUS: false if the VMM was killed or could not start, which says nothing of our module.
is_the_guests_doing() {
	[[ $1 == @(0|1|"$TIMED_OUT") ]] || grep -qsaE 'Kernel panic|BUG:|Oops' "$scratch/console"
}

bail_out() {
	echo "Bail out! $1"
	exit $FAILED
}

# verdict NAME STATUS EVIDENCE
verdict() {
	if [ "$2" -eq 0 ]; then
		echo "ok $((++count)) - $1"
	else
		echo "not ok $((++count)) - $1"
		head -n 20 <<<"$3" | cut -c1-400 | sed 's/^/# /'
		status=$FOUND_FAULT
	fi
}

# lines RUN GREP-ARGUMENT...: searches the output that was saved as $scratch/RUN.
lines() {
	grep -E "${@:2}" "$scratch/$1"
}
