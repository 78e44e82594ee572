# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The first thing that a *.test script sources. It sets $tests, $build and $scratch,
# and puts the programs under test on PATH.
set -u

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PVFLUSH_BUILD:-$(dirname "$tests")/build}
PATH=$build:$PATH

# shellcheck source=tests/lib/tap.sh
. "$tests/lib/tap.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The first of this machine's CPUs that we may use.
first_host_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

# prepare_kernels KERNEL...: fills the cache ahead of a lab, where building a driver takes many minutes.
prepare_kernels() {
	local kernel
	[ -z "${PVFLUSH_IN_LAB:-}" ] || return 0
	for kernel; do
		pvflush-kernel image "$kernel" && pvflush-kernel driver "$kernel" || exit
	done >/dev/null
}

# need_kvm [LAB-OPTION...]: without hardware KVM, starts the calling script again inside the
# lab. One lab then serves all of the script's VMs.
need_kvm() {
	if ! pvflush check --hardware-kvm; then
		rm -rf "$scratch"
		PVFLUSH_BUILD=$build exec pvflush lab --timeout 900 "$@" -- "$(readlink -f "$0")"
	fi
}
