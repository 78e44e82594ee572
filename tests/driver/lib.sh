# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the driver's tests, on the host. PVFLUSH_TEST_MACHINE holds options of "pvflush run", in
# place of --vmm=emulator, where what needs no hypercall runs ten times as fast as in the lab.

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

# shellcheck disable=SC2034 # For the scripts that source this.
read -ra machine <<<"${PVFLUSH_TEST_MACHINE:---vmm=emulator}"

# test_modules KERNEL: prints a directory with the modules of module/, kept between runs.
test_modules() {
	local headers directory
	headers=$(pvflush-kernel headers "$1") || return
	directory=$build/tests/driver/modules/$(basename "${headers%/headers/*}")
	mkdir -p "$directory"
	cp -u --no-preserve=mode "$tests"/driver/module/* "$directory"
	flock "$directory" env -u MAKEFLAGS -u MAKELEVEL make -s -C "$headers" M="$directory" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2 || return
	mkdir -p "$directory/built"
	cp -u "$directory"/*.ko "$directory/built"
	echo "$directory/built"
}

# in_guest KERNEL 'SCRIPT [ARG...]' [RUN-OPTION...]: runs a script of guest/, without the driver.
in_guest() {
	local kernel=$1 command=$2 modules
	shift 2
	modules=$(test_modules "$kernel") || return
	pvflush run --kernel "$kernel" --no-driver --append init_on_alloc=0 --timeout 1500 \
		--copy "$tests/lib/tap.sh" --copy "$tests/driver/guest" \
		--copy "$modules" --copy "$build/tests/driver/huge-map" "$@" -- \
		env MODULES="$modules" TOOLS="$build/tests/driver" \
		sh -c "cd '$tests/driver/guest' && sh $command" </dev/null
}

# guest_checks LABEL KERNEL SCRIPT [RUN-OPTION...]: the script's checks become ours.
guest_checks() {
	adopt_checks "$1" in_guest "${@:2}"
}
