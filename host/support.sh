# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034
# What the host module asks of a kernel. identify_kernel.sh describes each name.
module=pvflush_host
what_is_off="the host module serves nothing"
reduced_build=

qualify_command() {
	echo pvflush qualify --host-module
}

standing_of_version() (
	minor=${2#*.}
	[ $((${2%%.*} * 1000 + ${minor%.*})) -lt 6001 ] && echo unsupported
)

standing_of_new_code() {
	echo unchecked
}

# A part of KVM that is built in has no file, and is read from the image.
relied_modules() (
	for file in "$1"/arch/x86/kvm/kvm*.ko* "$1"/kernel/arch/x86/kvm/kvm*.ko*; do
		case ${file##*/} in kvm.ko* | kvm-amd.ko* | kvm-intel.ko*) echo "$file" ;; esac
	done
)
