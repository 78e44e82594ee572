# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the driver's tests, on the host. PVFLUSH_TEST_MACHINE holds options of "pvflush run", in
# place of --vmm=emulator, where what needs no hypercall runs ten times as fast as in the lab.
# PVFLUSH_TEST_DRIVER names another pvflush.ko to test.

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

# shellcheck disable=SC2034 # For the scripts that source this.
read -ra machine <<<"${PVFLUSH_TEST_MACHINE:---vmm=emulator}"

# test_modules KERNEL: prints a directory with the audit and the modules of module/, kept between runs.
test_modules() {
	local image audit directory
	image=$(pvflush-kernel image "$1") && audit=$(pvflush-kernel audit "$1") || return
	directory=$build/tests/driver/modules/$(<"$image/release")
	mkdir -p "$directory/built"
	# Tests that run side by side share it.
	(
		flock 9 && cp -ru --no-preserve=mode "$tests/driver/module" "$directory" &&
			pvflush-kernel make "$1" "$directory/module" KCFLAGS=-g0 modules >&2 &&
			cp -u "$audit" "$directory"/module/*.ko "$directory/built"
	) 9>"$directory.lock" && echo "$directory/built"
}

# copy_driver DIRECTORY: the driver's source, to build in.
copy_driver() {
	cp -rL --no-preserve=mode "$build/driver" "$1"
}

# build_driver KERNEL DIRECTORY [VARIABLE=VALUE...]
build_driver() {
	pvflush-kernel make "$@" modules >&2
}

# in_guest KERNEL 'SCRIPT [ARG...]' [RUN-OPTION...]: runs a script of guest/, without the driver.
in_guest() {
	local kernel=$1 command=$2 modules
	shift 2
	modules=$(test_modules "$kernel") || return
	pvflush run --kernel "$kernel" --no-driver --append "init_on_alloc=0 secretmem.enable=1" --timeout 1500 \
		${PVFLUSH_TEST_DRIVER:+--driver "$PVFLUSH_TEST_DRIVER"} \
		--copy "$tests/lib/tap.sh" --copy "$tests/lib/kernel.sh" --copy "$tests/driver/guest" \
		--copy "$tests/../guest/differential/leaks.sh" --copy "$build/pvflush-soil" \
		--copy "$modules" --copy "$build/tests/driver/huge-map" \
		--copy "$build/tests/driver/broadcast-work" "$@" "${lab_options[@]}" -- \
		env MODULES="$modules" TOOLS="$build/tests/driver" \
		sh -c "cd '$tests/driver/guest' && sh $command" </dev/null
}

# guest_checks LABEL KERNEL SCRIPT [RUN-OPTION...]: the script's checks become ours.
guest_checks() {
	adopt_checks "$1" in_guest "${@:2}"
}
