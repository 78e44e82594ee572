# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the tests of kernels and installations, on the host.

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

# A make that runs the tests must not pass its variables and job server to ours.
unset MAKEFLAGS MAKELEVEL
# Another user reads what the tests install.
umask 022

# as_user COMMAND...: in $home, as a user who is not root, and who has nothing of ours in the
# environment.
home=$scratch/home
as_user() {
	local drop=()
	if [ ! -d "$home" ]; then
		chmod 755 "$scratch"
		install -d -m 777 "$home"
	fi
	[ "$(id -u)" -ne 0 ] || drop=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	"${drop[@]}" env -i -C "$home" HOME="$home" PATH=/usr/bin:/bin \
		${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} "$@"
}

# install_copy DIRECTORY: "make install" of the build under test. Prints the command's path.
install_copy() {
	make -s -C "$build" install DESTDIR="$1" prefix=/usr >/dev/null && echo "$1/usr/bin/pvflush"
}

# check_main_job LABEL PVFLUSH: a benchmark on our VMM, by the user.
check_main_job() {
	as_user rm -f results.json
	check "$1: bench runs" as_user env PVFLUSH_ASSUME_REVIEWED=1 "$2" bench --cpus 2 --workload pool --mode stock,batch,pv \
		--pages 64 --repeat 1 --timeout 600 --json results.json
	check_equal "$1: a grow takes one IPI a page without the driver, and a few hypercalls with it" \
		"$(jq -c '[.results[] | select(.phase == "grow")
			| [.mode, .ipis >= 64, .hypercalls > 0 and .hypercalls < 16]] | sort' "$home/results.json")" \
		'[["batch",false,false],["pv",false,true],["stock",true,false]]'
}
