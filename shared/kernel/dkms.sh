#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The steps that dkms.conf gives to DKMS, and "refresh", for the hooks in /etc/kernel.

here=$(dirname "$0")
# shellcheck source=guest/driver/support.sh
. "$here/support.sh"

# setting NAME: of dkms.conf.
setting() {
	sed -n "s/^$1=\"\(.*\)\"/\1/p" "$here/dkms.conf"
}

identify() {
	sh "$here/identify_kernel.sh" build "$1"
}

# build HEADERS MAKE-ARGUMENT...: DKMS fails the installation of a kernel unless the build leaves a
# module. So if the whole does not compile, the reduced build is tried. If nothing compiles, a
# placeholder is assembled, which needs no headers, has the status "unbuilt", and cannot be loaded.
build() {
	# Kbuild would read the image again in each of its passes.
	PVFLUSH_KERNEL_IDENTITY=$(identify "$1")
	export PVFLUSH_KERNEL_IDENTITY
	make -C "$@" M="$PWD" && return
	[ -n "$reduced_build" ] && make -C "$@" M="$PWD" "$reduced_build" && return
	as -o "$module.ko" <<-END
		.section .modinfo, "a"
		no_module: .asciz "kernel_status=unbuilt"
	END
}

# module_field DIRECTORY NAME: of the module in DKMS's directory for one kernel.
module_field() {
	modinfo -F "$2" "$1/module/$module".ko*
}

# ask_to_qualify RELEASE ID. The installation does not wait for the service. If the service cannot be
# started now, as in a chroot, its timer starts it later.
ask_to_qualify() {
	if sh "$here/identify_kernel.sh" has_passed "$2"; then
		return
	elif systemctl --root=/ -q is-enabled pvflush-qualify.timer 2>/dev/null; then
		systemctl --no-block start pvflush-qualify.service >/dev/null 2>&1
		echo "pvflush: $what_is_off on $1 until pvflush-qualify.service has qualified it"
	else
		echo "pvflush: $what_is_off on $1 until it is qualified: $(qualify_command) $1"
	fi
}

# report RELEASE DIRECTORY: tells whoever installs a kernel what that kernel will lack after the reboot.
report() {
	case $(module_field "$2" kernel_status) in
	checked) ;;
	unchecked) ask_to_qualify "$1" "$(module_field "$2" kernel_id)" ;;
	needs-review) echo "pvflush: $what_is_off on $1 until a release of pvflush has reviewed its code" ;;
	unidentified) echo "pvflush: $what_is_off on $1 while it is unidentified: $(module_field "$2" image_problem)" ;;
	faulty) echo "pvflush: keep HVO off on $1, where it is broken: $(module_field "$2" hvo_fault)" ;;
	unbuilt) echo "pvflush: there is no $module.ko for $1, as it did not compile; see $2/log/make.log" ;;
	*) echo "pvflush: $what_is_off on $1: no hooks exist for that series, or they did not compile; see $2/log/make.log" ;;
	esac >&2
}

# is_stale RELEASE: DKMS has a module for the release, and it is not for the image that is installed.
# While image and headers do not belong together, the module may still suit the running kernel.
is_stale() {
	directory=/var/lib/dkms/$(setting PACKAGE_NAME)/kernel-$1-$(uname -m)
	built=$(module_field "$directory" kernel_status 2>/dev/null) && [ "$built" != unbuilt ] &&
		identity=$(identify "/lib/modules/$1/build" 2>/dev/null) || return
	read -r standing _ _ build_id _ <<-END
		$identity
	END
	[ "$standing" != unidentified ] && [ "${build_id#-}" != "$(module_field "$directory" kernel_build_id)" ]
}

# refresh RELEASE: DKMS builds once for a release, as soon as it has the headers. The image may come
# later, or be replaced by an update. This never fails, as that would fail the kernel's installation.
refresh() {
	is_stale "$1" || return 0
	source=$(setting PACKAGE_NAME)/$(setting PACKAGE_VERSION)
	echo "pvflush: building $module.ko again, for the image of $1 that is now installed"
	{ dkms unbuild "$source" -k "$1" && dkms install "$source" -k "$1"; } ||
		echo "pvflush: that failed; run: dkms install $source -k $1"
} >&2

"$@"
