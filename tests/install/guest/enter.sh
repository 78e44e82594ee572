# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: enter.sh BUILD FUNCTION
# Runs fleet.sh in the system that is on the disk. There, /proc/1/root has the files copied to us.
set -eu

mkdir /system
mount -t ext4 /dev/vda /system
trap 'mount -o remount,ro /system' EXIT
for directory in dev proc sys; do
	mount -o rbind /$directory /system/$directory
done
chroot /system /usr/bin/env -i PATH=/usr/lib/ccache:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
	bash "/proc/1/root$(dirname "$0")/fleet.sh" "$@"
