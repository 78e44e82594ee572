# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034,SC2154
# What the driver asks of a kernel. identify_kernel.sh describes each name, and answers two more
# questions for the driver:
#   folder RELEASE   the folder with the hooks of the release's series; fails if none
#   fault VERSION    what is broken in the HVO of that version; fails if nothing is
module=pvflush
what_is_off="the hugetlb hooks stay off"
reduced_build=hugetlb=

qualify_command() {
	echo pvflush qualify
}

# Linux 6.2 to 6.11 have none: Debian no longer offers them, so hooks for them could not be tested.
folder() (
	major=${1%%.*} minor=${1#*.}
	minor=${minor%%[!0-9]*}
	case $major.$minor in
	*[!0-9.]* | .* | *.) return 1 ;;
	6.1) echo linux_6_1 ;;
	*) [ $((major * 1000 + minor)) -ge 6012 ] && echo lists ;;
	esac
)

fault() (
	while read -r series first last fault; do
		if [ "$series" = "${1%.*}" ] && [ "${1##*.}" -ge "$first" ] && [ "${1##*.}" -le "$last" ]; then
			echo "$fault"
			return
		fi
	done <"$here/faulty.table"
	return 1
)

standing_of_version() {
	if fault "$2" >/dev/null; then echo faulty; else ! folder "$1" >/dev/null && echo unsupported; fi
}

# The hooks for Linux 6.1 re-implement the kernel, so no test can vouch for them.
standing_of_new_code() {
	if [ "$(folder "$1")" = linux_6_1 ]; then echo needs-review; else echo unchecked; fi
}

relied_modules() {
	:
}
