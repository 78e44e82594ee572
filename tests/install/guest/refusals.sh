# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: refusals.sh DIRECTORY, which has the modules that refusals.test makes.
# shellcheck source=tests/install/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/lib/kernel.sh
. "$(dirname "$0")/../../lib/kernel.sh"
cd "$1" || exit

batch=/sys/module/pvflush/parameters/batch
ftrace=/proc/sys/kernel/ftrace_enabled

reload /pvflush.ko
check_on "the module as built has its hooks on"

reload other-build-id.ko qualified="$(cat id)"
check_off "a module of an image with another build id is off, though uname agrees" 'another kernel, with the build id 0000'
check_equal "to a module of another image the kernel is unidentified" "$(cat /sys/kernel/pvflush/kernel_status)" unidentified
reload other-build.ko
check_off "a module of another build of this release is off" 'built for another kernel'
reload other-build.ko qualified="$(cat id)"
check_off "a module of another build is off even with its own id as qualified" 'built for another kernel'
reload other-build.ko force=1
check_on "force=1 turns on a module of another build"
check_equal "force taints the kernel" $(($(cat /proc/sys/kernel/tainted) & 64)) 64
reload other-release.ko force=1 enable_hvo=1
check_match "force=1 does not let a module of another release turn HVO on" \
	"$(cat /sys/kernel/pvflush/features/enable_hvo)" '^off: .*cannot tell'

reload other-parameter.ko force=1
check_off "a hook with another parameter is off, even if forced" "kernel's free_hpage_workfn is not"
reload other-result.ko force=1
check_off "a call with another result type keeps the hooks off" "kernel's size_to_hstate is not"
reload other-offset.ko force=1
check_off "a member at another offset keeps the hooks off" 'layout of hstate differs in resv_huge_pages'
reload other-flag.ko force=1
check_off "a flag of another value keeps the hooks off" 'layout of pageflags differs in PG_swapcache'
rmmod pvflush

if kernel_does switch_ftrace_off; then
	echo 0 >$ftrace
	reload /pvflush.ko
	check_off "with ftrace_enabled=0 the driver loads, and its hooks are off" 'ftrace_enabled is 0'
	echo 1 >$ftrace
	echo 1 >$batch
	check_on "the hooks can be turned on once ftrace is back"
	check_fails "ftrace cannot be turned off under the hooks" 1 'busy' sh -c "echo 0 >$ftrace"
	check_on "the hooks outlive an attempt to turn ftrace off"
else
	note "this kernel does not let ftrace be turned off"
fi
finish_with_clean_log
