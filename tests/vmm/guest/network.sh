# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: sh network.sh SHARE
# Fetches a file from the other end of the tap device, and then serves it back.

ip address add 192.0.2.2/24 dev eth0
ip link set eth0 up
echo "mac=$(cat /sys/class/net/eth0/address)"
wget -q -O /tmp/file http://192.0.2.1:8080/file
echo "received=$(md5sum </tmp/file)"
httpd -p 192.0.2.2:8080 -h /tmp
cp /tmp/file "$1/from guest"
echo ready
cat
