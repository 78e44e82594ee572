# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# What kernels.table and faulty.table say of a kernel. The driver's build, the kernel cache and
# "pvflush check" all ask this script.
#
# usage: sh identify_kernel.sh QUESTION ARGUMENT...
#   folder RELEASE                   the folder with the hooks of the release's series; fails if none
#   fault VERSION                    what is broken in the HVO of that version; fails if nothing is
#   standing RELEASE VERSION BUILD   "faulty", "unsupported", "unchecked" or "checked"
#   headers DIRECTORY                "ID STANDING VERSION" for the kernel of a build directory
#
# RELEASE and BUILD are what "uname -r" and "uname -v" print. VERSION is upstream's, such as 6.1.196,
# which a release need not tell. An ID stands for one build, with this version of the driver.
set -eu

here=$(dirname "$0")

folder() (
	while read -r name folder _; do
		case $name in [0-9]*) ;; *) continue ;; esac
		case $1 in "$name" | "$name"[!0-9]*) echo "$folder" && return ;; esac
	done <"$here/kernels.table"
	return 1
)

# is_in_range VERSION FIRST LAST
is_in_range() {
	[ "${1##*.}" -ge "$2" ] && [ "${1##*.}" -le "$3" ]
}

fault() (
	while read -r series first last fault; do
		if [ "$series" = "${1%.*}" ] && is_in_range "$1" "$first" "$last"; then
			echo "$fault"
			return
		fi
	done <"$here/faulty.table"
	return 1
)

# is_checked RELEASE VERSION BUILD. Only Debian's builds count, and not its real-time flavour:
# another compiler or configuration inlines other functions.
is_checked() (
	while read -r name _ _ releases first last _; do
		case $name:$1 in '#'* | :* | *-rt-*) continue ;; esac
		# shellcheck disable=SC2254 # $releases is a pattern.
		case "$1 $3" in $releases\ *Debian*) is_in_range "$2" "$first" "$last" && return ;; esac
	done <"$here/kernels.table"
	return 1
)

standing() {
	if fault "$2" >/dev/null; then
		echo faulty
	elif ! folder "$1" >/dev/null; then
		echo unsupported
	elif is_checked "$@"; then
		echo checked
	else
		echo unchecked
	fi
}

# defined FILE MACRO: the macro's value, without quotes.
defined() {
	sed -n "s/^#define $2 \"\{0,1\}\([^\"]*\).*/\1/p" "$1"
}

headers() {
	generated=$1/include/generated
	release=$(defined "$generated/utsrelease.h" UTS_RELEASE)
	version=$(echo "$release" | grep -oE '^[0-9]+\.[0-9]+')
	version=$version.$(defined "$generated/uapi/linux/version.h" LINUX_VERSION_SUBLEVEL)
	# A tree that was only prepared for modules has no utsversion.h.
	build=
	[ ! -f "$generated/utsversion.h" ] || build=$(defined "$generated/utsversion.h" UTS_VERSION)
	driver=$(defined "$here/core/version.h" PVFLUSH_DRIVER_VERSION)
	digest=$(echo "$build $driver" | sha256sum | cut -c1-12)
	echo "$release:$digest $(standing "$release" "$version" "$build") $version"
}

"$@"
