# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Judges a kernel for one module, by the fingerprint of the kernel's files and by the lists beside this
# script. The tree of each module has a copy. Kbuild, DKMS, the kernel cache and "pvflush check" all
# ask here.
#
# usage: sh identify_kernel.sh QUESTION ARGUMENT...
#   image RELEASE VERSION FILE   the identity of the kernel in that file
#   build HEADERS [FILE]         the identity of the kernel of a build directory. Its image is FILE,
#                                or $PVFLUSH_KERNEL_IMAGE, or else the one that is built or installed.
#                                Its modules are in $PVFLUSH_KERNEL_MODULES, or else built or installed
#   running VERSION              the identity of the running kernel
#   has_passed ID                succeeds if modprobe gives the module that id as qualified=
#
# RELEASE is what "uname -r" prints. VERSION is upstream's, such as 6.1.196, which a release need not
# tell. An identity is the line "STANDING VERSION ID BUILD-IDS [PROBLEM]". The ID stands for the
# kernel's code and this version of the module. BUILD-IDS is the image's, followed by ",NAME=BUILD-ID"
# for each of the kernel's modules that was read. The STANDING is the first of these that holds:
#
#   faulty         faulty.table lists the version
#   unsupported    the module has no hooks for the series
#   unidentified   a file is missing, unreadable or another kernel's, as PROBLEM says
#   checked        reviewed.list has the fingerprint
#   needs-review   no test can vouch for the hooks
#   unchecked      a pass of "pvflush qualify" turns the hooks on
#
# With the first three, ID and BUILD-IDS are "-".
#
# The module's support.sh defines, for this script and for dkms.sh:
#   module                                its name
#   what_is_off                           a sentence for a kernel that it does not know
#   reduced_build                         an argument for make that leaves the hooks out, if it has one
#   qualify_command                       prints the command that qualifies a kernel for it
#   standing_of_version RELEASE VERSION   prints "faulty" or "unsupported", or fails
#   standing_of_new_code RELEASE          prints "needs-review" or "unchecked"
#   relied_modules DIRECTORY              prints the files of the modules there whose code it relies on
set -eu

here=$(dirname "$0")
# shellcheck source=guest/driver/support.sh
. "$here/support.sh"

# defined FILE MACRO: the macro's value, without quotes.
defined() {
	sed -n "s/^#define $2 \"\{0,1\}\([^\"]*\).*/\1/p" "$1"
}

# read_image FILE MODULES: prints what pvflush-fingerprint does, or fails and prints the problem. In a
# build or an installation that program lies beside this directory. But the directory may have been
# copied to /tmp, where another user's program must not be run.
read_image() (
	PATH=$PATH:/usr/libexec/pvflush:/usr/local/libexec/pvflush
	program=$here/../pvflush-fingerprint
	[ "$(stat -c %u "$program" 2>/dev/null)" = "$(stat -c %u "$0")" ] || program=$(command -v pvflush-fingerprint) ||
		{ echo "pvflush-fingerprint is not installed" && return 1; }
	[ -n "$1" ] || { echo "its image is not installed" && return 1; }
	relied_modules "$2" | tr '\n' '\0' | xargs -0 "$program" --functions "$here/functions.list" -- "$1" 2>&1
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
	if grep -q "^fingerprint $2 " "$here/reviewed.list"; then echo checked; else standing_of_new_code "$1"; fi
}

# judge RELEASE VERSION FILE MODULES COMMAND...: the command gets the output of read_image as its last
# argument, and fails with the problem if the image is another kernel's.
judge() (
	release=$1 version=$2 file=$3 modules=$4
	shift 4
	if standing=$(standing_of_version "$release" "$version"); then
		echo "$standing $version - -"
	elif ! output=$(read_image "$file" "$modules"); then
		unidentified "$version" "$output"
	elif ! problem=$("$@" "$output"); then
		unidentified "$version" "$problem"
	else
		fingerprint=$(field fingerprint "$output")
		id=$fingerprint:$(defined "$here/shared/kernel/version.h" PVFLUSH_MODULE_VERSION)
		build_ids=$(field build-id "$output")$(field module "$output" | sed 's/^/,/; s/ /=/' | tr -d '\n')
		echo "$(standing_of_code "$release" "$fingerprint") $version $id $build_ids"
	fi
)

image() {
	judge "$1" "$2" "$3" "" true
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
# package at a time. An image without a banner passes, as the module compares both strings again.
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
	modules=/lib/modules/$release
	[ ! -f "$1/.vmlinux.cmd" ] || modules=$1
	judge "$release" "$version" "$file" "${PVFLUSH_KERNEL_MODULES:-$modules}" is_of_build "$release" "$uts_version"
}

# is_running OUTPUT
is_running() {
	od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' | grep -q "$(field build-id "$1")" && return
	echo "the installed image is not the one that is running"
	return 1
}

running() {
	judge "$(uname -r)" "$1" "$(installed_image "$(uname -r)")" "/lib/modules/$(uname -r)" is_running
}

has_passed() {
	modprobe --showconfig | sed -n "s/^options $module //p" | tr -s ' \t' '\n' | tr -d '"' |
		grep -qxF "qualified=$1"
}

"$@"
