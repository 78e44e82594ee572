# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# What --copy has brought; see ../copy.test, which makes the tree.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

check_equal "a script gets its interpreter" "$(tree/direct)" bash
check_equal "also through env" "$(tree/by-env)" 42
check_equal "and through env -S" "$(tree/split)" 'bash, set'
check_equal "and if that is a script itself" "$(tree/nested)" bash
check_match "/bin/sh stays BusyBox" "$(readlink /bin/sh)" busybox
check_equal "glibc finds its unwinder and its character sets" "$(tree/late)" 'joined ü'
check_fails "a missing library is named" 127 libgone.so tree/bereft

check_equal "a link out of the tree leads to its file" "$(cat tree/out)" outside
check_equal "also by way of other links" "$(cat tree/far)" outside
check_equal "a program behind one has its libraries" "$(tree/jq -n '6 * 7')" 42
check_equal "a link to a directory that is copied later works" "$(cat tree/other/file)" other
check "any other directory stays behind" test -L tree/directory -a ! -e tree/directory
check_equal "a link that leads nowhere is kept" "$(readlink tree/dangling)" nowhere

check_equal "owners, modes and times are kept" "$(stat -c '%n %u:%g %a %Y' tree/kept tree/kept/*)" "$(cat tree/stat)"
check "a compressed driver loads" test -d /sys/kernel/pvflush
finish
