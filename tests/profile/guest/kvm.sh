# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Part of main.sh: a guest of KVM, whose VMM has no flush hypercall.

profile "kernel flushes" -- provoke secret 200 secret
holds "the host module is advised" '.verdict == "needs hypercall" and (.answer | test("pvflush_host.ko")) and
	(cause("kernel flush") | .switch == null and (.advice | test("pvflush_host.ko")))'
