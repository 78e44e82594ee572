# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# usage: steps.sh FUNCTION [ARGUMENT...]
# What fleet.test does to a system that is not booted: all the work of dpkg and DKMS.
set -u
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
cd /fleet || exit
version=$(dpkg-deb -f new/pvflush-dkms_*.deb Version)

release_of() {
	sed -n "s/^$1=//p" kernels
}

install_from() {
	apt-get -qq -y --no-install-recommends install ./"$1"/*.deb
}

# check_dpkg NAME MESSAGE-REGEX COMMAND...: dpkg configures every package, and what pvflush says last matches.
check_dpkg() {
	local status=0
	"${@:3}" >log 2>&1 || status=$?
	cat log >&2
	check_equal "$1" "status $status$(dpkg --audit)" "status 0"
	check_match "$1: what pvflush says" "$(grep -o 'pvflush: .*' log | tail -n 1)" "$2"
}

# check_built ROLE KERNEL-STATUS
check_built() {
	local release
	release=$(release_of "$1")
	check_equal "DKMS has installed this version alone for $release, with the status '$2'" \
		"$(dkms status -m pvflush -k "$release" | grep -F ", $release"), $(modinfo -k "$release" -F kernel_status pvflush)" \
		"pvflush/$version, $release, x86_64: installed, $2"
}

load_at_boot() {
	echo pvflush >/etc/modules-load.d/pvflush.conf
	echo vm.nr_hugepages=4 >/etc/sysctl.d/50-pvflush.conf
	echo 'options pvflush enable_hvo=1 discard=0' >/etc/modprobe.d/pvflush.conf
}

upgrade() {
	{ install_from previous && install_from released; } >&2 || bail_out "The released packages do not install"
	cp "$(modinfo -k "$(release_of previous)" -n pvflush)" released/
	load_at_boot

	check_dpkg "the packages upgrade" '^$' install_from new
	check_built previous checked
	check_equal "the released source is gone" "$(echo /usr/src/pvflush-*)" "/usr/src/pvflush-$version"
	check_equal "the command has moved to pvflush-tools" "$(dpkg -S /usr/bin/pvflush)" "pvflush-tools: /usr/bin/pvflush"
}

# Debian's newest build may have code that is yet to be reviewed.
update_reviewed() {
	check_dpkg "a kernel installs" '^$|until a release of pvflush has reviewed' install_from newest
}

break_the_driver() {
	sed -i "1i \$(error nothing compiles)" /usr/src/pvflush-*/Kbuild
	dkms remove "pvflush/$version" -k "$(release_of previous)" >&2
	check_dpkg "a kernel installs though nothing compiles for it" 'there is no pvflush.ko' \
		dpkg-reconfigure "linux-image-$(release_of previous)"
	check_built previous unbuilt
}

install_after_kernel() {
	install_from oldest >&2 || bail_out "The first kernel does not install"
	check_dpkg "the packages install" 'hooks stay off' install_from new
	check_built oldest unchecked
	check_equal "the timer is enabled" "$(systemctl is-enabled pvflush-qualify.timer)" enabled
	check_equal "installing does not have the driver loaded" "$(grep -rsl pvflush /etc/modules* /usr/lib/modules-load.d)" ""
	load_at_boot
}

# remove_kernels ROLE...
remove_kernels() {
	local role release
	for role; do
		release=$(release_of "$role")
		check_dpkg "the kernel $release is purged" '^$' apt-get -qq -y purge linux-{image,headers}-"$release"
		check_equal "DKMS has no driver left for $release" "$(dkms status -m pvflush | grep -F ", $release")" ""
	done
}

install_host_module() {
	check_dpkg "the host module's package installs" 'serves nothing .* until pvflush-qualify.service' install_from new/host
	echo pvflush_host >/etc/modules-load.d/pvflush_host.conf
}

# update ROLE KERNEL-STATUS MESSAGE-REGEX
update() {
	check_dpkg "the kernel installs" "$3" install_from "$1"
	check_built "$1" "$2"
	note "its id is $(modinfo -k "$(release_of "$1")" -F kernel_id pvflush)"
}

purge() {
	rm /etc/{modules-load.d/,modprobe.d/,sysctl.d/50-}pvflush.conf
	rm -f /etc/modules-load.d/pvflush_host.conf
	check_dpkg "the packages are purged" '^$' dpkg --purge pvflush{,-dkms,-host-dkms,-tools}
	check_equal "no file is left" "$(find /etc /usr /var -name '*pvflush*')" ""
	check_equal "no kernel lists a module" "$(grep -l pvflush /lib/modules/*/modules.dep)" ""
}

"$@"
finish
