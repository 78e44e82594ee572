# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest: main.sh TESTS BUILD PART...
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
here=$1/profile/guest
PATH=$2:$2/tests/profile:$PATH
shift 2
cd /tmp || exit

# profile NAME ARGUMENT...: must succeed, and leaves p.json and $text.
profile() {
	name=$1
	shift
	rm -f p.json
	text=$(pvflush profile --json p.json "$@" 2>&1)
	check_equal "$name: the profile succeeds" $? 0
	note "$text"
}

# holds NAME JQ-CONDITION: true of p.json. sent(CAUSE; PROCESS) is a process's row under a cause.
holds() {
	# shellcheck disable=SC2016 # These are jq's variables.
	check_equal "$1" "$(jq 'def cause($name): first(.causes[] | select(.name == $name)) // {};
		def sent($name; $by): first(cause($name).processes[]? | select(.name == $by)) // {};
		'"$2" p.json)" true
}

no_programs() { [ "$(provoke programs)" = 0 ]; }
mounts() { cut -d " " -f 1-3 /proc/mounts; }

mounts_before=$(mounts)
for part; do
	# shellcheck disable=SC1090 # Each part is linted as a file of its own.
	. "$here/$part.sh"
done
check "no BPF program is left" wait_until 60 no_programs
check_equal "nothing was mounted" "$(mounts)" "$mounts_before"
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
