# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Part of main.sh: a guest that is offered Hyper-V's flush.

profile "kernel flushes" -- provoke secret 200 secret
holds "hyperv=1 is advised" '.verdict == "helps" and (cause("kernel flush").switch | startswith("hyperv=1 "))'
# shellcheck disable=SC2046 # The switches are words.
insmod /pvflush.ko $(jq -r '.causes[] | select(.name == "kernel flush").switch' p.json)
check_equal "the advised switches make the driver flush by Hyper-V's hypercall" "$(cat /sys/kernel/pvflush/transport)" hyperv
