# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154 # lib.sh has the variables.
# Shared by the checks of spare=. The guest has three CPUs, and the script runs on CPU 0.

spare() {
	write "$switches/spare" "$1"
}

# spinner PARAMETER...: prints whether a CPU with interrupts off was "waited for" or "overtaken".
spinner() {
	must insmod "$MODULES/spinner.ko" "$@" && cat /sys/module/spinner/parameters/outcome &&
		must rmmod spinner
}

# overtaking_spinner PARAMETER...: the spin ends once it is overtaken, so its patience can be long.
overtaking_spinner() {
	spinner patience_ms=15000 "$@"
}

# check_spares KIND BROADCASTS COMMAND...: COMMAND makes at least BROADCASTS broadcasts of KIND.
check_spares() {
	kind=$1 targets=$((2 * $2))
	shift 2
	spare none
	unspared=$(rise ipis "$@")
	check_between "control: with spare=none, '$*' interrupts the idle CPUs" \
		"$unspared" $((targets * 9 / 10)) 1000000

	spare "$kind"
	spared=$(cat "$state/spared_$kind") interrupted=$(cat "$state/interrupted_$kind")
	sent=$(rise ipis "$@")
	spared=$(($(cat "$state/spared_$kind") - spared))
	interrupted=$(($(cat "$state/interrupted_$kind") - interrupted))
	note "'$*' sends $unspared IPIs, and $sent with spare=$kind: $spared spared, $interrupted not"
	check_between "spare=$kind leaves most idle CPUs asleep" $((unspared - sent)) $((targets / 2)) 1000000
	check_between "spare=$kind counts the CPUs that it spares" $spared $((targets / 2)) 1000000
	check_between "spare=$kind counts every CPU as spared or interrupted" \
		$((spared + interrupted)) $targets $((2 * targets))
}
