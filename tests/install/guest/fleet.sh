# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# usage: fleet.sh BUILD FUNCTION, in a system of fleet/make-system. One call is one boot.
set -u
here=$(dirname "$0") build=$1
# shellcheck source=tests/lib/tap.sh
. "$here/../../lib/tap.sh"
cd /fleet || exit
# The release of the kernel in each role.
first='' update=''
# shellcheck source=/dev/null
. ./kernels
version=$(dpkg-deb -f new/pvflush-dkms_*.deb Version)
state=/sys/kernel/pvflush

# The packaged command fits the libraries of one suite only. On the other, the build's stands in.
if [ ! -e /usr/bin/pvflush ]; then
	pvflush() { PATH=$PATH:/bin chroot /proc/1/root "$build/pvflush" "$@"; }
	export build
	export -f pvflush
fi

# follow HEADING: types the first block of commands under that heading of install.md.
follow() {
	local commands
	commands=$(awk -v heading="## $1" '$0 == heading { found = 1 }
		found && sub(/^    /, "") { gsub(/sudo /, ""); print; typed = 1; next } typed { exit }' \
		"$here/../../../docs/install.md")
	[ -n "$commands" ] && bash -ec "$commands" >&2
}

hvo() {
	sysctl -n vm.hugetlb_optimize_vmemmap
}

# What systemd does early in a boot, in its order.
start_system() {
	/lib/systemd/systemd-modules-load && /lib/systemd/systemd-sysctl
}

# check_dpkg NAME MESSAGE-REGEX COMMAND...: dpkg configures every package, and what pvflush says matches.
check_dpkg() {
	local status=0
	"${@:3}" >log 2>&1 || status=$?
	cat log >&2
	check_equal "$1" "status $status$(dpkg --audit)" "status 0"
	check_match "$1: what pvflush says" "$(grep -o 'pvflush: .*' log)" "$2"
}

# check_built RELEASE KERNEL-STATUS
check_built() {
	check_equal "DKMS has installed this version alone for $1, with the status '$2'" \
		"$(dkms status -k "$1" | grep ", $1"), $(modinfo -k "$1" -F kernel_status pvflush)" \
		"pvflush/$version, $1, x86_64: installed, $2"
}

# check_at_work NAME VERSION: the probe passes, and the driver does optimise pages.
check_at_work() {
	local before pool
	check "$1: the probe passes" pvflush check --driver
	before=$(<$state/pages) pool=$(</proc/sys/vm/nr_hugepages)
	sysctl -q vm.nr_hugepages=$((pool + 8))
	check_equal "$1: the driver optimises new pages" "$(<$state/version) $(($(<$state/pages) - before))" "$2 8"
	sysctl -q vm.nr_hugepages="$pool"
}

# check_no_advice REGEX: plain check says that, and does not advise HVO.
check_no_advice() {
	local report
	report=$(pvflush check --lab never)
	check_match "check says why there are no hooks" "$report" "$1"
	check_match "check does not advise turning HVO on" "$report" '^ +HVO +off(, and must stay off)?$'
}

upgrade() {
	echo pvflush >/etc/modules-load.d/pvflush.conf
	echo vm.nr_hugepages=4 >/etc/sysctl.d/50-pvflush.conf
	echo 'options pvflush enable_hvo=1 discard=0' >/etc/modprobe.d/pvflush.conf
	check "the released driver starts, set up as its manual said" start_system
	local released
	released=$(dpkg-deb -f released/pvflush-dkms_*.deb Version)

	check_dpkg "the packages upgrade" '^$' dpkg -i new/*.deb
	check_built "$first" checked
	check_equal "the released source is gone" "$(echo /usr/src/pvflush-*)" "/usr/src/pvflush-$version"
	check_at_work "with the released driver still loaded" "$released"
	check_match "the probe tells its version" "$(pvflush check --driver)" "$released"

	modprobe -r pvflush && modprobe pvflush
	check_at_work "after a reload" "$version"
	check_equal "the settings are kept" \
		"$(</etc/sysctl.d/50-pvflush.conf) $(</sys/module/pvflush/parameters/discard)" "vm.nr_hugepages=4 0"

	# Debian may offer no kernel with new code, so none is left reviewed.
	truncate -s 0 /usr/src/pvflush-*/reviewed.list /usr/libexec/pvflush/driver/reviewed.list
	check_dpkg "a kernel past the range installs" 'hooks stay off .* pvflush qualify' dpkg -i update/*.deb
	check_built "$update" unchecked
}

# Booted as the manual says for a pool on the command line.
pool_at_boot() {
	check_equal "HVO is off before the driver loads" "$(hvo)" 0
	check "the system starts" start_system
	check_equal "the command line's pool had HVO: a shrink from 64 to 4 restores 60" "$(<$state/pages)" 60
	check_at_work "after a reboot" "$version"
}

past_the_range() {
	check_no_advice 'hugetlb hooks +.*unchecked'
	check "the system starts" start_system
	check_equal "HVO stays off, and the pool is there" "$(hvo) $(</proc/sys/vm/nr_hugepages)" "0 4"
	check_fails "the probe fails, and says what to do" 1 'unchecked; run: pvflush qualify' pvflush check --driver
	check_no_advice 'feature hvo +off: .*unchecked'

	sysctl -q vm.hugetlb_optimize_vmemmap=1
	check_fails "the probe tells of HVO that is set by hand" 1 'HVO is on without' pvflush check --driver
	sysctl -q vm.hugetlb_optimize_vmemmap=0

	echo "options pvflush qualified=$(modinfo -F kernel_id pvflush)" >>/etc/modprobe.d/pvflush.conf
	modprobe -r pvflush && modprobe pvflush
	check_at_work "once the kernel is qualified" "$version"
	break_and_remove
}

fresh_install() {
	check_no_advice 'hugetlb hooks +none: HVO is broken'
	check_dpkg "the driver's package installs" 'keep HVO off' dpkg -i new/*.deb
	check_built "$first" faulty
	check_fails "installing does not load the driver" 1 'not loaded' pvflush check --driver
	check_fails "the manual's set-up loads the driver, and ends with a probe that fails" 1 'must stay off: .+' \
		follow "Loading the driver"
	check_equal "HVO stays off" "$(hvo)" 0
	check_no_advice 'feature hvo +off: .+'

	check_dpkg "a checked kernel installs" '^$' dpkg -i update/*.deb
	check_built "$update" checked
}

# Under our VMM.
hypercall_alone() {
	modprobe pvflush spare=kernel
	check_equal "the flush hooks are on" "$(<$state/features/flush) $(<$state/transport)" "on pvflush"
	check_fails "the probe fails while enable_hvo=1 asks for HVO" 1 'must stay off' pvflush check --driver
	echo 0 >/sys/module/pvflush/parameters/enable_hvo
	check "the probe passes where only the hypercall is wanted" pvflush check --driver

	local before
	before=$(<$state/hypercalls)
	sysctl -q vm.hugetlb_optimize_vmemmap=1 vm.nr_hugepages=8
	check "the flushes of the kernel's own HVO become hypercalls" test "$(<$state/hypercalls)" -gt "$before"
}

within_the_range() {
	check "the system starts" start_system
	check_at_work "on the updated kernel" "$version"
	break_and_remove
}

break_and_remove() {
	sed -i "1i \$(error nothing compiles)" /usr/src/pvflush-*/Kbuild
	dkms remove "pvflush/$version" -k "$first" >&2
	check_dpkg "a kernel installs though nothing compiles for it" 'there is no driver' \
		dpkg-reconfigure "linux-image-$first"
	check_built "$first" unbuilt
	check_fails "what stands in for its driver cannot be loaded" 1 'Invalid|format' insmod "$(modinfo -k "$first" -n pvflush)"

	check "the manual's removal works" follow Removal
	check_equal "HVO goes off with the driver" "$(hvo)" 0
	check_dpkg "the packages are purged" '^$' dpkg --purge pvflush pvflush-dkms
	check_equal "no file is left" "$(find /etc /usr/{bin,libexec,src} /usr/share/doc /lib/modules/ /var/lib/dkms -name '*pvflush*')" ""
	check_equal "no kernel lists the module" "$(grep -l pvflush /lib/modules/*/modules.dep)" ""
}

"$2"
check_equal "the kernel has no complaint" "$(kernel_complaints)" ""
finish
