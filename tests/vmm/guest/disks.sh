# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: sh disks.sh SHARE
# vda is read-only and vdb is not. After "ready" it floods its output, and reports through SHARE.

echo "serials=$(cat /sys/block/vda/serial) $(cat /sys/block/vdb/serial)"
echo "sectors=$(cat /sys/block/vda/size)"
echo "cache=$(cat /sys/block/vdb/queue/write_cache)"
echo "read_only=$(cat /sys/block/vda/ro) $(cat /sys/block/vdb/ro)"
echo "contents=$(md5sum </dev/vda)"
dd if=/dev/vda of=/dev/vdb bs=1M conv=fsync 2>/dev/null

# Unbinding resets a device, as a kexec does.
umount "$1"
for device in /sys/bus/virtio/drivers/virtiofs/virtio* /sys/bus/virtio/drivers/virtio_blk/virtio1; do
	echo "${device##*/}" >"${device%/*}/unbind"
	echo "${device##*/}" >"${device%/*}/bind"
done
mount -t virtiofs share0 "$1"
echo "contents_after_reset=$(md5sum </dev/vda)"
echo "shared=$(cat "$1/from host")"
cp /dev/vda "$1/from guest"
echo ready

cat /dev/zero &
until [ -e "$1/stalled" ]; do sleep 0.2; done
before=$(cat /sys/kernel/pvflush/hypercalls)
echo 16 >/proc/sys/vm/nr_hugepages
echo $(($(cat /sys/kernel/pvflush/hypercalls) - before)) >"$1/hypercalls"
wait
