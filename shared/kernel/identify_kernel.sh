# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Judges a kernel by the fingerprint of its image, and by the lists beside this script. The driver's
# build, DKMS, the kernel cache and "pvflush check" all ask here.
#
# usage: sh identify_kernel.sh QUESTION ARGUMENT...
#   folder RELEASE               the folder with the hooks of the release's series; fails if none
#   fault VERSION                what is broken in the HVO of that version; fails if nothing is
#   image RELEASE VERSION FILE   the identity of the kernel in that file
#   build HEADERS [FILE]         the identity of the kernel of a build directory. Its image is FILE,
#                                or $PVFLUSH_KERNEL_IMAGE, or else the one that is built or installed
#   running VERSION              the identity of the running kernel
#   has_passed ID                succeeds if modprobe gives the driver that id as qualified=
#
# RELEASE is what "uname -r" prints. VERSION is upstream's, such as 6.1.196, which a release need not
# tell. An identity is the line "STANDING VERSION ID BUILD-ID [PROBLEM]". The ID stands for the
# kernel's code and this version of the driver. The STANDING is the first of these that holds:
#
#   faulty         faulty.table lists the version
#   unsupported    the series has no folder of hooks
#   unidentified   the image is missing, unreadable or another kernel's, as PROBLEM says
#   checked        reviewed.list has the fingerprint
#   needs-review   the series' hooks re-implement the kernel, so no test can vouch for them
#   unchecked      the series' hooks are thin, and a pass of "pvflush qualify" turns them on
#
# With the first three, ID and BUILD-ID are "-".
set -eu

here=$(dirname "$0")

# Linux 6.2 to 6.11 have none: Debian no longer offers them, so hooks for them could not be tested.
folder() (
	major=${1%%.*} minor=${1#*.}
	minor=${minor%%[!0-9]*}
	case $major.$minor in
	*[!0-9.]* | .* | *.) return 1 ;;
	6.1) echo linux_6_1 ;;
	*) [ $((major * 1000 + minor)) -ge 6012 ] && echo lists ;;
	esac
)

fault() (
	while read -r series first last fault; do
		if [ "$series" = "${1%.*}" ] && [ "${1##*.}" -ge "$first" ] && [ "${1##*.}" -le "$last" ]; then
			echo "$fault"
			return
		fi
	done <"$here/faulty.table"
	return 1
)

# defined FILE MACRO: the macro's value, without quotes.
defined() {
	sed -n "s/^#define $2 \"\{0,1\}\([^\"]*\).*/\1/p" "$1"
}

# read_image FILE: prints what pvflush-fingerprint does, or fails and prints the problem. In a build or
# an installation that program lies beside this directory. But the directory may have been copied to
# /tmp, where another user's program must not be run.
read_image() (
	PATH=$PATH:/usr/libexec/pvflush:/usr/local/libexec/pvflush
	program=$here/../pvflush-fingerprint
	[ "$(stat -c %u "$program" 2>/dev/null)" = "$(stat -c %u "$0")" ] || program=$(command -v pvflush-fingerprint) ||
		{ echo "pvflush-fingerprint is not installed" && return 1; }
	[ -n "$1" ] || { echo "its image is not installed" && return 1; }
	"$program" --functions "$here/functions.list" -- "$1" 2>&1
)

# field KEY TEXT: the rest of the line that begins with the key.
field() {
	printf '%s\n' "$2" | sed -n "s/^$1 //p"
}

# unidentified VERSION PROBLEM. The problem passes through make and a shell into a C string.
unidentified() {
	echo "unidentified $1 - - $(printf '%s' "${2#pvflush-fingerprint: }" | tr -cd 'a-zA-Z0-9 ./:,+_-')"
}

# standing_of_code RELEASE FINGERPRINT
standing_of_code() {
	if grep -q "^fingerprint $2 " "$here/reviewed.list"; then
		echo checked
	elif [ "$(folder "$1")" = linux_6_1 ]; then
		echo needs-review
	else
		echo unchecked
	fi
}

# judge RELEASE VERSION FILE COMMAND...: the command gets the output of read_image as its last
# argument, and fails with the problem if the image is another kernel's.
judge() (
	release=$1 version=$2 file=$3
	shift 3
	if fault "$version" >/dev/null; then
		echo "faulty $version - -"
	elif ! folder "$release" >/dev/null; then
		echo "unsupported $version - -"
	elif ! output=$(read_image "$file"); then
		unidentified "$version" "$output"
	elif ! problem=$("$@" "$output"); then
		unidentified "$version" "$problem"
	else
		fingerprint=$(field fingerprint "$output")
		id=$fingerprint:$(defined "$here/shared/kernel/version.h" PVFLUSH_MODULE_VERSION)
		echo "$(standing_of_code "$release" "$fingerprint") $version $id $(field build-id "$output")"
	fi
)

image() {
	judge "$1" "$2" "$3" true
}

installed_image() {
	for file in "/lib/modules/$1/vmlinuz" "/boot/vmlinuz-$1"; do
		if [ -e "$file" ]; then echo "$file" && return; fi
	done
}

# image_of_build HEADERS RELEASE. The vmlinux among a distribution's headers has no code.
image_of_build() {
	if [ -f "$1/.vmlinux.cmd" ]; then
		echo "$1/vmlinux"
	elif [ -f "$1/arch/x86/boot/bzImage" ]; then
		echo "$1/arch/x86/boot/bzImage"
	else
		installed_image "$2"
	fi
}

# is_of_build RELEASE UTS-VERSION OUTPUT. Debian may update a kernel under the same release, one
# package at a time. An image without a banner passes, as the driver compares both strings again.
is_of_build() {
	case $(field banner "$3") in "" | "Linux version $1 "*"$2") return 0 ;; esac
	echo "its image and its headers are of different builds"
	return 1
}

build() {
	generated=$1/include/generated
	release=$(defined "$generated/utsrelease.h" UTS_RELEASE)
	version=$(echo "$release" | grep -oE '^[0-9]+\.[0-9]+')
	version=$version.$(defined "$generated/uapi/linux/version.h" LINUX_VERSION_SUBLEVEL)
	# A tree that was only prepared for modules has no utsversion.h.
	uts_version=
	[ ! -f "$generated/utsversion.h" ] || uts_version=$(defined "$generated/utsversion.h" UTS_VERSION)
	file=${2:-${PVFLUSH_KERNEL_IMAGE:-$(image_of_build "$1" "$release")}}
	judge "$release" "$version" "$file" is_of_build "$release" "$uts_version"
}

# is_running OUTPUT
is_running() {
	od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' | grep -q "$(field build-id "$1")" && return
	echo "the installed image is not the one that is running"
	return 1
}

running() {
	judge "$(uname -r)" "$1" "$(installed_image "$(uname -r)")" is_running
}

has_passed() {
	modprobe --showconfig | sed -n 's/^options pvflush //p' | tr -s ' \t' '\n' | tr -d '"' |
		grep -qxF "qualified=$1"
}

"$@"
