#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The two steps that dkms.conf gives to DKMS.

# build MAKE-ARGUMENT...: DKMS fails the installation of a kernel unless the build leaves a pvflush.ko.
# So if the hugetlb hooks do not compile, the driver is built without them. If nothing compiles, a
# placeholder is assembled, which needs no headers, has the status "unbuilt", and cannot be loaded.
build() {
	make "$@" M="$PWD" || make "$@" M="$PWD" hugetlb= || as -o pvflush.ko <<-END
		.section .modinfo, "a"
		no_driver: .asciz "kernel_status=unbuilt"
	END
}

# report RELEASE DIRECTORY: tells whoever installs a kernel what that kernel will lack after the reboot.
report() {
	case $(modinfo -F kernel_status "$2"/module/pvflush.ko*) in
	checked) ;;
	unchecked) echo "pvflush: the hugetlb hooks stay off on $1 until it is qualified: pvflush qualify $1" ;;
	faulty) echo "pvflush: keep HVO off on $1, where it is broken: $(modinfo -F hvo_fault "$2"/module/pvflush.ko*)" ;;
	unbuilt) echo "pvflush: there is no driver for $1, as it did not compile; see $2/log/make.log" ;;
	*) echo "pvflush: the driver for $1 has no hugetlb hooks: none exist, or they did not compile; see $2/log/make.log" ;;
	esac >&2
}

"$@"
