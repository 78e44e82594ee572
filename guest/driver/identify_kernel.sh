# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: sh identify_kernel.sh HEADERS
# Prints "ID checked" or "ID unchecked" for the kernel of a build directory. The id stands for
# that very build of the kernel, with this version of the driver.
set -eu

# The point releases whose hugetlb code has been read against the hooks; see docs/kernels.md.
first_6_1=170 last_6_1=195
first_6_12=122 last_6_12=122

generated=$1/include/generated

# defined FILE MACRO
defined() {
	sed -n "s/^#define $2 \"\{0,1\}\([^\"]*\).*/\1/p" "$1"
}

release=$(defined "$generated/utsrelease.h" UTS_RELEASE)
# Debian's 6.1 calls every point release 6.1.0, but its headers know better.
point=$(defined "$generated/uapi/linux/version.h" LINUX_VERSION_SUBLEVEL)

# A tree that was only prepared for modules has no such file.
build=
if [ -f "$generated/utsversion.h" ]; then
	build=$(defined "$generated/utsversion.h" UTS_VERSION)
fi

# Only Debian 12's builds count: another compiler or configuration inlines other functions.
# Backports to Debian 11 are called 6.1.0-0.deb11.N.
is_checked() {
	case "$release $build" in
	*-rt-* | 6.1.0-0.*) false ;;
	6.1.0-*-amd64\ *Debian*) [ "$point" -ge $first_6_1 ] && [ "$point" -le $last_6_1 ] ;;
	6.12.*+deb12-*amd64\ *Debian*) [ "$point" -ge $first_6_12 ] && [ "$point" -le $last_6_12 ] ;;
	*) false ;;
	esac
}

driver=$(defined "$(dirname "$0")/core/version.h" PVFLUSH_DRIVER_VERSION)
id=$release:$(echo "$build $driver" | sha256sum | cut -c1-12)
if is_checked; then echo "$id checked"; else echo "$id unchecked"; fi
