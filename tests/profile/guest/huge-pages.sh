# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
# Part of main.sh: a kernel with its boot defaults, whose pool grows and is used. Zeroing is sampled,
# so each step repeats until it has surely spanned many ticks.

cat >for-a-second <<'END'
#!/bin/sh -e
now() { tr -d . </proc/uptime | cut -d ' ' -f 1 | sed 's/^0*//'; }
end=$(($(now) + 100))
until sh -ec "$1" && [ "$(now)" -ge $end ]; do :; done
END
chmod +x for-a-second
pool=/proc/sys/vm/nr_hugepages
use='fallocate -l 128M /dev/hugepages/file; rm /dev/hugepages/file'

profile "a growing pool" -- ./for-a-second "echo 0 >$pool; echo 64 >$pool"
holds "a growing pool is not beyond help" '.verdict == "helps" and (.answer | test("enable_hvo=1.*1.8 MiB.*zero_once=1"))'
holds "a grow's zeroing is charged to the grow" \
	'.huge_pages | .grew and .grow_zeroing_seconds > 4 * .fault_zeroing_seconds'
promised=$(jq .huge_pages.hvo_bytes p.json)

profile "faults" -- ./for-a-second 'provoke huge 64 huge'
holds "a fault's zeroing is charged to the fault" \
	'.huge_pages | (.grew | not) and .fault_zeroing_seconds > 4 * .grow_zeroing_seconds'
echo 0 >$pool

profile "transparent huge pages" -- ./for-a-second 'provoke collapse 8 collapse; dd if=/dev/zero of=/dev/null bs=8M count=1 2>/dev/null'
holds "the zeroing of other memory is not counted" '.huge_pages == null'

insmod /pvflush.ko enable_hvo=1 && echo 64 >$pool && sh -ec "$use" || exit
profile "with the advised switches" -- ./for-a-second "$use"
holds "HVO saves the memory that was promised" ".kernel.driver.saved_bytes == $promised and .huge_pages.memory.already_on"
holds "prezero is advised for pages that are used again" \
	'.verdict == "helps" and .huge_pages.fault_zeroing_seconds > 0 and .huge_pages.zeroing.switch == "prezero=1"'
echo 0 >$pool && rmmod pvflush || exit
