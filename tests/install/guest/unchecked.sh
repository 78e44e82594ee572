# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: unchecked.sh MODULE ADVICE
# MODULE is built for an unchecked kernel, as by DKMS. ADVICE is what "pvflush qualify" printed.
# shellcheck source=tests/install/guest/lib.sh
. "$(dirname "$0")/lib.sh"

check_on "after the pass, a guest of run has the hooks"

reload "$1"
check_off "a module built as usual is still off" "is unchecked; run: pvflush qualify $(uname -r | tr + .)"
reload "$1" qualified=0123456789abcdef:0.0.0
check_off "the id of other code leaves the hooks off" 'is unchecked'
reload "$1" force=1
check_on "force=1 turns the hooks on"
reload "$1"

# The real modprobe, in place of BusyBox's.
mkdir -p /etc/modprobe.d /kmod "/lib/modules/$(uname -r)"
ln -s /usr/bin/kmod /kmod/modprobe
ln -s /usr/bin/kmod /kmod/depmod
cp "$1" "/lib/modules/$(uname -r)"
/kmod/depmod 2>/dev/null
echo 'options pvflush qualified=0123456789abcdef:0.0.0' >/etc/modprobe.d/pvflush.conf
sed -n 's|modprobe |/kmod/&|g; s/^  //p' "$2" | sh
check_on "the commands that qualify printed turn the hooks on, beside an older kernel's line"
finish_with_clean_log
