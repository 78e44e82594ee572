# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Checks what --copy has brought; see ../copy.test, which makes the tree.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

check_equal "a script gets its interpreter" "$(tree/direct)" bash
check_equal "a script gets the interpreter that env looks up" "$(tree/by-env)" 42
check_equal "a script gets the interpreter that env -S looks up" "$(tree/split)" 'bash, set'
check_equal "an interpreter that is a script gets its own interpreter" "$(tree/nested)" bash
check_match "/bin/sh stays BusyBox" "$(readlink /bin/sh)" busybox
check_equal "glibc finds its unwinder and its character sets" "$(tree/late)" 'joined ü'
check_fails "a missing library is named" 127 libgone.so tree/bereft

check_equal "a link out of the tree stays a link" "$(readlink tree/out)" ../outside
check "no link, #! line or library name in a tree brings a file from outside it" test ! -e outside
check_equal "a link reaches a copied file by way of a link outside the trees" "$(cat tree/far)" other
check_equal "a link to a directory that is copied later works" "$(cat tree/other/file)" other
check "a link to any other directory does not bring that directory" test -L tree/directory -a ! -e tree/directory
check_equal "a link that leads nowhere is kept" "$(readlink tree/dangling)" nowhere

check_equal "owners, modes and times are kept" "$(stat -c '%n %u:%g %a %Y' tree/kept tree/kept/*)" "$(cat tree/stat)"
check "a compressed driver loads" test -d /sys/kernel/pvflush
finish
