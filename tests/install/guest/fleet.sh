# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# usage: fleet.sh FUNCTION
# What fleet.test does in a guest whose root is one of its systems. One call is one boot.
set -u
PATH=/usr/sbin:/usr/bin
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
cd /fleet || exit
version=$(dpkg-query -W -f '${Version}' pvflush-dkms)
state=/sys/kernel/pvflush

# The guest's init has put its own modules and modprobe in place of the system's, which are under test.
umount --lazy "/lib/modules/$(uname -r)" && ln -sf /bin/kmod /sbin/modprobe || exit

# follow HEADING: types the first block of commands under that heading of install.md.
follow() {
	local commands
	commands=$(awk -v heading="## $1" '$0 == heading { found = 1 }
		found && sub(/^    /, "") { gsub(/sudo /, ""); print; typed = 1; next } typed { exit }' docs/install.md)
	[ -n "$commands" ] && bash -ec "$commands" >&2
}

hvo() {
	sysctl -n vm.hugetlb_optimize_vmemmap
}

# The guest has an init already, so systemd is the first process of a namespace. By basic.target it has
# loaded modules, set sysctls and started its timers.
start_system() {
	unshare --pid --fork --mount-proc --cgroup /lib/systemd/systemd --unit=basic.target >&2 &
	wait_until 120 test -S /run/systemd/private || bail_out "systemd does not start"
	systemd=$(pgrep -P $!)
	in_system systemctl start basic.target || bail_out "systemd does not reach basic.target"
}

in_system() {
	nsenter --target "$systemd" --pid --mount --cgroup "$@"
}

# As a user who is not root.
probe() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups env PATH=/usr/bin pvflush check --driver
}

# service_has_logged REGEX
service_has_logged() {
	sleep 2
	in_system journalctl -u pvflush-qualify.service | grep -Eq "$1"
}

# check_at_work NAME VERSION: the probe passes, and the driver does optimise pages.
check_at_work() {
	local before pool
	check "$1: the probe passes" probe
	before=$(<$state/pages) pool=$(</proc/sys/vm/nr_hugepages)
	sysctl -q vm.nr_hugepages=$((pool + 8))
	check_equal "$1: the driver optimises new pages" "$(<$state/version) $(($(<$state/pages) - before))" "$2 8"
	sysctl -q vm.nr_hugepages="$pool"
}

# check_off REASON-REGEX: the log and plain check give that reason, and check does not advise HVO.
check_off() {
	local report
	report=$(pvflush check --lab never)
	check_equal "HVO stays off, and the pool is there" "$(hvo) $(</proc/sys/vm/nr_hugepages)" "0 4"
	check_match "the kernel's log says why the hooks are off" "$(dmesg | grep pvflush)" "pvflush: hvo is off: .*$1"
	check_match "check says why the hooks are off" "$report" "feature hvo +off: .*$1"
	check_match "check does not advise turning HVO on" "$report" '^ +HVO +off(, and must stay off)?$'
}

at_work() {
	start_system
	check_equal "the pool that was made at boot has HVO" "$(hvo) $(<$state/pages)" "1 4"
	check_at_work "with no step by hand" "$version"
	note "the kernel is $(<$state/kernel_status)"
}

at_work_if_reviewed() {
	if [ "$(modinfo -F kernel_status pvflush)" = checked ]; then
		at_work
	else
		start_system
		check_off 'not been reviewed'
	fi
}

after_upgrade() {
	local released
	released=$(dpkg-deb -f released/pvflush-dkms_*.deb Version)
	insmod released/pvflush.ko* enable_hvo=1
	check_at_work "with the released driver still loaded" "$released"
	check_match "the probe tells the released driver's version" "$(probe)" "driver $released is"

	modprobe -r pvflush && modprobe pvflush
	check_at_work "after a reload" "$version"
	check_equal "the settings are kept" "$(</sys/module/pvflush/parameters/discard)" 0
}

# Prints MemTotal, which rises when memory from the boot allocator is freed.
total_kib() {
	awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo
}

# The guest has booted with hugepages=64 and without HVO. The service has systemd's default ordering alone.
pool_at_boot() {
	local before saving=$((64 * 7 * 4096))
	before=$(total_kib)
	rm /etc/sysctl.d/50-pvflush.conf
	printf '%s\n' '[Service]' Type=oneshot RemainAfterExit=yes "ExecStart=cp $state/saved_bytes /etc/seen" \
		'[Install]' WantedBy=basic.target >/etc/systemd/system/pool-user.service
	systemctl --quiet enable pool-user.service
	check_equal "HVO is off before the driver loads" "$(hvo)" 0
	start_system
	in_system systemctl start pool-user.service
	check_equal "the command line's pool is optimised before an ordinary service starts" "$(</etc/seen)" $saving
	check_between "its memory has come back" $((($(total_kib) - before) * 1024)) $saving $((saving * 8 / 7))
	check_at_work "after a reboot" "$version"
}

removal() {
	check_fails "what stands in for a driver that did not compile cannot be loaded" 1 'Invalid|format' \
		insmod "$(modinfo -k "$(sed -n 's/^previous=//p' kernels)" -n pvflush)"
	modprobe pvflush
	check "the manual's removal works" follow Removal
	check_equal "HVO goes off with the driver" "$(hvo)" 0
}

first_use() {
	rm /etc/{modules-load.d,modprobe.d}/pvflush.conf
	check_fails "the probe fails before the driver is loaded" 1 'not loaded' probe
	check "the manual's set-up works" follow "Loading the driver"
	check_at_work "after the manual's set-up" "$version"
}

stays_off() {
	start_system
	check_off 'HVO is broken in this kernel: .+'
	check_fails "the probe fails, and names the fault" 1 'must stay off: .+' probe
	note "$(dmesg | grep 'pvflush: hvo is off')"
}

# Under our VMM.
hypercall_alone() {
	modprobe pvflush spare=kernel
	check_equal "the flush hooks are on" "$(<$state/features/flush) $(<$state/transport)" "on pvflush"
	check_fails "the probe fails while enable_hvo=1 asks for HVO" 1 'must stay off' probe
	echo 0 >/sys/module/pvflush/parameters/enable_hvo
	check "the probe passes where only the hypercall is wanted" probe

	local before
	before=$(<$state/hypercalls)
	sysctl -q vm.hugetlb_optimize_vmemmap=1 vm.nr_hugepages=8
	check "the flushes of the kernel's own HVO become hypercalls" test "$(<$state/hypercalls)" -gt "$before"
}

host_waits() {
	start_system
	check_match "the host module is loaded at boot, and waits" "$(<${state}_host/serving)" '^off: .*unchecked'
	check_match "check says what the host module waits for" "$(pvflush check --lab never)" 'qualifying +is (queued|running)'
}

host_serves() {
	start_system
	check "KVM loads" modprobe kvm_amd
	check_equal "the host module serves with no step by hand" "$(<${state}_host/kernel_status) $(<${state}_host/serving)" \
		"qualified on"
	check "the probe passes with both modules" probe
}

is_compiling() {
	sleep 1
	pgrep -x cc1 >/dev/null
}

# The service's directories are those under $KEPT, which outlast this boot. It ends during a test.
interrupted() {
	local directory compiler
	for directory in lib cache; do mount --bind "$KEPT/$directory/pvflush" /var/$directory/pvflush; done
	start_system
	check_off 'is unchecked'

	check "the timer starts a test, which builds the driver" wait_until 200 is_compiling
	compiler=$(pgrep -x make | head -n 1)
	check_equal "the test has the lowest priority, and no network" \
		"$(ps -o ni= -p "$compiler" | xargs), $(ionice -p "$compiler"), $(awk -F : 'NR > 2 { print $1 }' "/proc/$compiler/net/dev" | xargs)" \
		"19, idle, lo"
	check_fails "the probe says that the test is running" 1 'qualifying is running' probe

	in_system systemctl kill --signal=KILL pvflush-qualify.service
	wait_until 60 test ! -d /run/pvflush-qualify
	check_fails "after a kill, the probe says that the test is queued" 1 'qualifying is queued' probe

	check "DKMS installs a driver" in_system dkms install --force --no-depmod "pvflush/$version"
	check "DKMS has started the test again, and has not waited for it" wait_until 200 is_compiling
}

# The real test cannot run on an emulated CPU, so this boot has a stand-in that passes. The host module's
# test has none, and is kept out of the queue.
pass_while_loaded() {
	rm -r /var/lib/dkms/pvflush-host
	printf '#!/bin/sh\n' >/usr/libexec/pvflush/pvflush-qualify
	fallocate -l 1536M /dev/shm/ballast
	start_system
	check_off 'is unchecked'
	check "the timer starts the service, which waits for memory" wait_until 120 service_has_logged 'waiting for memory'
	check_fails "the probe says that memory is short" 1 'qualifying is waiting for memory: it needs' probe
	sysctl -q vm.hugetlb_optimize_vmemmap=1
	check_fails "the probe tells of HVO that is set by hand" 1 'HVO is on without' probe
	sysctl -q vm.hugetlb_optimize_vmemmap=0
	check_match "the timer will start the service again" "$(in_system systemctl list-timers pvflush-qualify.timer)" ' 2[0-9]min'

	rm /dev/shm/ballast
	check "the service runs once memory is free" in_system systemctl start pvflush-qualify.service
	check_at_work "with no reload" "$version"
	check_equal "the driver was loaded once" "$(dmesg | grep -c 'pvflush: hvo is off')" 1
}

"$1"
check_equal "the kernel has no complaint" "$(kernel_complaints)" ""
finish
