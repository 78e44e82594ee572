# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the tests of Linux guests whose host module comes and goes. They always use the lab,
# because they load that module.
# shellcheck source=tests/driver/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../driver/lib.sh"

lab_kernel=$(sed -n 's/^#define KERNEL_OF_LAB *"\(.*\)"/\1/p' "$build/kernel_table.h")
# The guests have the module loaded again, so it must be the one that a pass brings.
pvflush qualify --host-module --if-needed "$lab_kernel" >&2 || bail_out "the lab's KVM does not qualify"

# stale_module KERNEL: prints the path of pvflush_stale.ko.
stale_module() {
	local source=$scratch/stale-$1
	mkdir -p "$source" && cp -u --no-preserve=mode "$build"/stale/{Kbuild,pvflush_stale.c} "$source" &&
		pvflush-kernel make "$1" "$source" KCFLAGS=-g0 modules >&2 && echo "$source/pvflush_stale.ko"
}

# in_served_guest KERNEL 'CHECK...' 'LAB-OPTION...' [RUN-OPTION...]: runs checks of guest.sh. All is
# built and looked up here, since each process costs a quarter of a second in the lab.
in_served_guest() {
	local kernel=$1 checks=$2 lab image driver modules stale host_module
	read -ra lab <<<"$3"
	shift 3
	image=$(pvflush-kernel image "$kernel") && modules=$(test_modules "$kernel") &&
		driver=${PVFLUSH_TEST_DRIVER:-$(pvflush-kernel driver "$kernel")} && stale=$(stale_module "$kernel") &&
		host_module=$(pvflush-kernel host-module "$lab_kernel") || return
	HOST_MODULE=$host_module pvflush lab --timeout 900 --host-module "${lab[@]}" -- "$tests/host/linux/serve-guest" \
		pvflush run --host-module --kernel "$image/vmlinux" --modules "$image/modules" --driver "$driver" \
		--no-driver --cpus 3 --memory 1G --append 'init_on_alloc=0 secretmem.enable=1 cryptomgr.notests' \
		--copy "$tests/lib/tap.sh" --copy "$tests/lib/kernel.sh" --copy "$tests/driver/guest" \
		--copy "$tests/host/linux/guest.sh" --copy "$modules" --copy "$stale" \
		--copy "$build/tests/driver/huge-map" --copy "$build/tests/driver/broadcast-work" \
		--env MODULES="$modules" --env TOOLS="$build/tests/driver" --env STALE_MODULE="$stale" \
		--workdir "$tests/driver/guest" "$@" -- sh "$tests/host/linux/guest.sh" "$checks"
}

# served_guest_checks LABEL ARGUMENT...: the checks of in_served_guest become ours.
served_guest_checks() {
	adopt_checks "$1" in_served_guest "${@:2}"
}
