# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# What kernels.table says of a kernel. usage: sh identify_kernel.sh ARGUMENT...
#   HEADERS           prints "ID checked" or "ID unchecked" for the kernel of a build directory.
#                     The id stands for that very build, with this version of the driver.
#   --running         prints "checked", "unchecked" or, if its series has no row, "unsupported"
#   --folder RELEASE  prints the folder of the release's series; fails if it has none
set -eu

here=$(dirname "$0")

# defined FILE MACRO
defined() {
	sed -n "s/^#define $2 \"\{0,1\}\([^\"]*\).*/\1/p" "$1"
}

# folder RELEASE
folder() {
	while read -r name folder _; do
		case $1 in "$name" | "$name"[!0-9]*) echo "$folder" && return ;; esac
	done <"$here/kernels.table"
	return 1
}

# standing RELEASE BUILD POINT-RELEASE
# Only Debian's builds count, and not its real-time flavour: another compiler or configuration
# inlines other functions.
standing() {
	while read -r name _ _ releases first last _; do
		case $name:$1 in '#'* | :* | *-rt-*) continue ;; esac
		# shellcheck disable=SC2254 # It is a pattern.
		case "$1 $2" in
		$releases\ *Debian*) [ "$3" -lt "$first" ] || [ "$3" -gt "$last" ] || { echo checked && return; } ;;
		esac
	done <"$here/kernels.table"
	echo unchecked
}

# A release need not tell the point release: Debian 12 has 0 in that place for all of them.
case $1 in
--folder) folder "$2" ;;
--running)
	point=$(uname -v | sed -n 's/.* Debian [0-9]*\.[0-9]*\.\([0-9][0-9]*\).*/\1/p')
	if folder "$(uname -r)" >/dev/null; then standing "$(uname -r)" "$(uname -v)" "${point:-0}"; else echo unsupported; fi
	;;
*)
	generated=$1/include/generated
	release=$(defined "$generated/utsrelease.h" UTS_RELEASE)
	point=$(defined "$generated/uapi/linux/version.h" LINUX_VERSION_SUBLEVEL)
	# A tree that was only prepared for modules has no such file.
	build=
	[ ! -f "$generated/utsversion.h" ] || build=$(defined "$generated/utsversion.h" UTS_VERSION)
	driver=$(defined "$here/core/version.h" PVFLUSH_DRIVER_VERSION)
	echo "$release:$(echo "$build $driver" | sha256sum | cut -c1-12) $(standing "$release" "$build" "$point")"
	;;
esac
