# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
# Part of main.sh: work whose IPIs are known. Each broadcast has two targets. The lower bounds are
# a half or less, since on a busy host many calls join one that is waiting, and share its IPI.

cat >resize <<'END'
#!/bin/sh -e
echo 64 >/proc/sys/vm/nr_hugepages
echo 0 >/proc/sys/vm/nr_hugepages
END
cat >page-by-page <<'END'
#!/bin/sh -e
for pages in $(seq 32) $(seq 31 -1 0); do echo "$pages" >/proc/sys/vm/nr_hugepages; done
END
cat >static-key <<'END'
#!/bin/sh -e
for on in 1 0 1 0; do echo "$on" >/proc/sys/kernel/sched_schedstats; done
END
chmod +x resize page-by-page static-key
echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap || exit

profile "every cause" -- sh -ec './resize; ./page-by-page; ./static-key
	provoke running 300 running; provoke sleeping 100 sleeping
	provoke collapse 8 collapse; provoke secret 50 secret'
holds "the profile accounts for the rise in /proc/interrupts" '.accounted >= 0.9 and .accounted <= 1.1'
holds "the total is that of the causes, largest first" \
	'.ipis == ([.causes[].ipis] | add) and ([.causes[].ipis] | . == (sort | reverse))'
holds "a resize is HVO, and wakes idle CPUs" 'sent("HVO"; "resize") | .ipis >= 1 and .woke_idle > 0'
holds "each write to the pool is a broadcast" 'sent("HVO"; "page-by-page").ipis >= 64'
holds "HVO's own static key is not listed apart" 'sent("text patching"; "resize") == {}'
holds "a static key is text patching" 'sent("text patching"; "static-key").ipis >= 6'
holds "our own patching is not counted" 'sent("text patching"; "pvflush") == {}'
holds "flushes of a running thread wake nobody" \
	'sent("user TLB flush"; "running") | .ipis >= 150 and .ipis <= 330 and .woke_idle <= 10'
holds "flushes of a sleeping thread wake its idle CPU" 'sent("user TLB flush"; "sleeping").woke_idle >= 25'
holds "waking a sleeping thread counts as waking an idle CPU" \
	'sent("wake-ups"; "sleeping").woke_idle + sent("rescheduling"; "sleeping").woke_idle >= 25'
holds "a collapse waits for page-table walks" \
	'sent("page-table walk sync"; "collapse").ipis >= 4 and
	 cause("page-table walk sync").switch == "spare=auto,walk"'
holds "a secret page is a kernel flush, which takes a hypercall to spare" \
	'sent("kernel flush"; "secret").ipis >= 40 and
	 (cause("kernel flush") | .switch == null and .avoidable_with_hypercall > 0)'
check_equal "the answer comes first" "$(echo "$text" | head -n 1)" "$(jq -r .answer p.json)"
stock=$(jq '.causes[] | select(.name == "HVO").processes[] | select(.name == "resize").ipis' p.json)
# A kernel that flushes for each page gains from batching. The others batch a resize themselves.
if [ "$stock" -ge 128 ]; then
	holds "batching is advised where the kernel flushes for each page" '.verdict == "helps" and cause("HVO").switch == "batch=1"'
	holds "batching is credited with most of a resize's IPIs" "cause(\"HVO\").avoidable >= $stock / 2"
fi

profile "page by page" -- ./page-by-page
holds "batching is not promised a flush that is alone in its write" \
	'cause("HVO") | .avoidable_with_hypercall >= 64'

profile "stress-ng" -- stress-ng --quiet --tlb-shootdown 2 --tlb-shootdown-ops 40
holds "stress-ng is beyond help" '.verdict == "beyond help" and all(.causes[]; .switch != "spare=auto,mm")'

# changed NAME PATTERN SCRIPT: the script changes the machine, so the profile names that and advises nothing.
changed() {
	profile "$1" -- sh -ec "./resize; $3"
	holds "$1: the answer names the change, and no switch is advised" \
		".verdict == \"unknown\" and (.answer | test(\"$2\")) and all(.causes[]; .switch == null and (.already_on | not))"
}
batch=/sys/module/pvflush/parameters/batch
changed "the driver comes and goes" 'driver was loaded and unloaded' 'insmod /pvflush.ko; rmmod pvflush'
changed "the driver is loaded" 'driver was loaded[.]' 'insmod /pvflush.ko'
changed "a switch is flipped and flipped back" 'switch batch was written' "echo 0 >$batch; echo 1 >$batch"
changed "the driver is reloaded" 'driver was reloaded' 'rmmod pvflush; insmod /pvflush.ko'
./resize
profile "with the driver" -- sh -ec './resize; provoke collapse 8 collapse'
holds "a resize is still HVO, with few IPIs" 'sent("HVO"; "resize").ipis | . >= 1 and . <= 32'
holds "the advice knows that batching is on already" \
	'cause("HVO") | .already_on and .switch == null and (.advice | test("already on"))'
holds "idle CPUs are spared the walks" 'sent("page-table walk sync"; "collapse").woke_idle < 4'
changed "the driver is unloaded" 'driver was unloaded' 'rmmod pvflush'
if ! grep -q btf_trace_ipi_send_cpu /sys/kernel/btf/vmlinux; then
	changed "ftrace is turned off" 'ftrace_enabled was cleared' 'echo 0 >/proc/sys/kernel/ftrace_enabled'
	echo 1 >/proc/sys/kernel/ftrace_enabled
fi

for state in 0:off 1:on; do
	profile "a CPU goes ${state#*:} line" -- sh -ec "./resize; echo ${state%:*} >/sys/devices/system/cpu/cpu2/online"
	holds "no share of /proc/interrupts is claimed when a CPU went ${state#*:} line" '.accounted == null'
	check_match "the profile names the CPU that went ${state#*:} line" "$text" "because CPU 2 went ${state#*:} line"
done
