# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest with two NUMA nodes and no 1 GiB pages: here.sh TESTS BUILD
# "pvflush check" and "pvflush bench --here", which must leave the machine as they found it.
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
PATH=$2:$2/tests/cli:$PATH
cd /tmp || exit

report=$(pvflush check)
check_equal "check works in a guest" $? 0
note "$report"
check_match "check says that HVO is off, and how to turn it on" "$report" 'HVO +off; .*sysctl'
check_match "check says why the transport is IPIs" "$report" 'transport +ipi: .+'
check_match "check lists the driver's features" "$report" 'feature [a-z_]+ +on'
check_match "check names the CPU flag that 1 GiB pages need" "$report" '1 GiB pages +no: .*pdpe1gb'
check_match "a workload that needs 1 GiB pages names the missing CPU flag" \
	"$(pvflush bench --here --workload demote --mode off --pages 1)" 'Failed.*pdpe1gb'
check_equal "check --json gives the state of HVO, the transport and the hypercall" \
	"$(pvflush check --json | jq -r '.kernel | "\(.hvo) \(.driver.transport) \(.hypercall_offered)"')" \
	'off ipi false'

settings() {
	grep . /proc/sys/vm/hugetlb_optimize_vmemmap /proc/sys/vm/nr_overcommit_hugepages \
		/proc/sys/kernel/sched_schedstats /sys/module/pvflush/parameters/* \
		/sys/devices/system/node/node*/hugepages/*/nr_hugepages \
		/sys/devices/system/node/node*/hugepages/*/surplus_hugepages
}
is_restored() { [ "$(settings)" = "$before" ]; }
pool_of_node() { echo "/sys/devices/system/node/node$1/hugepages/hugepages-2048kB/nr_hugepages"; }
pages_allocated() { awk '/^htlb_buddy_alloc_success/ { print $2 }' /proc/vmstat; }
bench_once() { pvflush bench --here --mode stock --repeat 1 "$@"; }

echo 3 >"$(pool_of_node 1)" || exit
echo 5 >/proc/sys/vm/nr_overcommit_hugepages
echo 0 >/sys/module/pvflush/parameters/hypercall
echo 1 >/sys/module/pvflush/parameters/enable_hvo
echo 0 >/proc/sys/vm/hugetlb_optimize_vmemmap
before=$(settings)

pvflush bench --here --workload pool,surplus --mode off,stock,pv --pages 8 --repeat 1 \
	--json here.json >&2
check_equal "bench --here succeeds" $? 0
check_equal "--here measures this machine, where pv has no hypercall and so stands for batch too" \
	"$(jq -c '[.results[] | select(.seconds > 0) | [.vmm, .vcpus, .mode, .same_modes]] | [length, unique]' here.json)" \
	'[18,[["here",2,"off",null],["here",2,"pv","batch"],["here",2,"stock",null]]]'
check "--here marks times in an emulated machine as emulated" jq -e '.host.lab' here.json
check_equal "pools and switches are put back after the pool and surplus workloads" "$(settings)" "$before"

pvflush bench --here --workload first-use,first-use-busy --pages 2 --repeat 1 --json first.json >&2 2>progress
check_equal "first-use runs without 1 GiB pages, and leaves their phases out" \
	"$? $(jq -r '[.results[] | select(.seconds > 0).phase] | unique | join(" ")' first.json)" '0 grow new prezeroed surplus used'
check_equal "first-use-busy has those phases, but for the pause" \
	"$(jq -r '[.results[] | select(.workload == "first-use-busy" and .seconds > 0).phase] | unique | join(" ")' first.json)" \
	'grow new surplus used'
check_equal "a mode that repeats another is named once" "$(grep -c 'batch would repeat pv' progress)" 1
check_equal "pools and switches are put back after first-use" "$(settings)" "$before"

pvflush bench --here --workload fault --mode stock --pages 512 --repeat 1 --json fault.json >&2
check "with per-VMA locks, hardly a fault takes mmap_lock" \
	jq -e '.results[2] | .phase == "beside-mmap" and .mmap_locks_per_fault >= 0 and .mmap_locks_per_fault < 0.1' fault.json

# shellcheck disable=SC2016 # The steps expand these.
pvflush bench --here --mode off,stock,pv --budget 0 --user 7 --env WORD='a b' --json command.json --csv command.csv \
	--setup 'echo "setup $(id -u)" >>steps; chmod 666 steps; echo 9 >/proc/sys/vm/nr_hugepages' \
	--teardown 'echo teardown >>steps' -- sh -c 'echo "{}"; echo "$(id -u) $WORD" \
	$(cat /proc/sys/vm/hugetlb_optimize_vmemmap /sys/module/pvflush/parameters/spare) >>steps' >answer
check_equal "a command is timed" $? 0
check_equal "the command runs in each mode as its user, between root's setup and teardown" \
	"$(head -n 3 steps | xargs), $(sort steps | uniq -c | xargs)" \
	'setup 0 7 a b 0 none teardown, 4 7 a b 0 none 4 7 a b 1 auto 4 7 a b 1 none 12 setup 0 12 teardown'
check "a spent budget gives three rounds, and an interval" jq -e '.results | length == 3 and
	all(.workload == "command" and (.samples | length) == 3 and .ci_low <= .seconds and .seconds <= .ci_high)' command.json
check_match "the CSV has the speed-ups" "$(head -n 1 command.csv)" ',speed_up,speed_up_low,speed_up_high,'
check_match "the answer says when a command took no huge page" "$(cat answer)" 'no huge page'
pvflush bench --here --mode stock --repeat 1 --json command.json -- sh -c 'echo 7 >/proc/sys/vm/nr_hugepages' >&2
check_equal "the huge pages that a command adds are counted" "$(jq '.results[0].huge_pages + 0' command.json)" 4
for step in setup teardown; do
	check_fails "a $step that fails shows its output" 1 '^oh no$' \
		pvflush bench --here --mode stock --json command.json "--$step" 'echo oh no; exit 3' -- true
	check "a $step that fails leaves the point without a time" jq -e ".results[0] | .seconds == null and .error == \"the $step ended with status 3\"" command.json
done
check_fails "a command that is missing is named" 1 'cannot run gone' pvflush bench --here --mode stock -- gone
pvflush bench --here --mode stock --teardown 'touch tidy' -- sh -c 'touch begun; sleep 1000' >&2 &
wait_until 120 test -e begun
kill -TERM $!
wait $!
check "an interrupted command is torn down" test -e tidy
check_equal "commands leave pools and switches as they were" "$(settings)" "$before"

# These writes leave the kernel about to allocate on node 0, and to free on node 1.
echo 4 >"$(pool_of_node 1)" && echo 3 >"$(pool_of_node 1)" && echo 1 >"$(pool_of_node 0)" || exit
allocated=$(pages_allocated)
pvflush bench --here --mode stock --pages 1 --repeat 4 >&2
# The warm-up and the 4 rounds add one page each, and each round one more to absorb its change of mode.
check_equal "no page of the machine's own is freed and then allocated again" $(($(pages_allocated) - allocated)) 9
echo 0 >"$(pool_of_node 0)"

check "a setup may change switches that no mode sets" bench_once --setup \
	'echo 2 >/sys/module/pvflush/parameters/workers; echo 1 >/proc/sys/kernel/sched_schedstats' -- true
check_equal "switches that a setup has changed are put back" "$(settings)" "$before"

# shellcheck disable=SC2016 # The command expands it.
check_fails "the death of the measuring process is reported" 125 'measuring process died: Killed' \
	bench_once -- sh -c 'echo 9 >/proc/sys/vm/nr_hugepages; kill -KILL $PPID'
check_equal "pools and switches are put back after the measuring process was killed" "$(settings)" "$before"

echo 10 >"$(pool_of_node 0)" && taskset 1 fallocate -l 20M /dev/hugepages/held && echo 0 >"$(pool_of_node 0)" || exit
with_surplus=$(settings)
check_match "another program holds surplus pages on node 0" "$with_surplus" 'node0/.*surplus_hugepages:[1-9]'
check "bench runs beside surplus pages" bench_once --pages 16 --workload pool --setup "echo 16 >$(pool_of_node 1)" -- true
check_equal "each node's pool is put back while one node has surplus pages in use" "$(settings)" "$with_surplus"
rm /dev/hugepages/held

# While this file system is full, the write to "drain" fails, which leaves a phase without a time.
mkdir full && mount -t tmpfs -o size=4k none full && touch full/drain && echo >full/filler &&
	mount --bind full/drain /sys/kernel/pvflush/drain || exit
check_fails "a phase that twice has no time fails its point" 1 'run again' bench_once -- true
check "a round that has no time is run again" bench_once \
	--setup '[ ! -e tried ] || rm -f full/filler; touch tried' -- true
umount /sys/kernel/pvflush/drain full || exit

# With a plain file in this one's place, a write succeeds and resizes nothing.
resizer=/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages_mempolicy
touch plain && mount --bind plain $resizer || exit
check_fails "a pool that cannot be put back fails the run, with the difference" 125 \
	'not be put back.*node1/.* had 3 pages, and now has 6' bench_once -- sh -c "echo 6 >$(pool_of_node 1)"
umount $resizer && echo 3 >"$(pool_of_node 1)" || exit

# shellcheck disable=SC2016 # The command expands it.
check "32 MiB of a command's output take no memory" bench_once -- sh -c '
	shared() { awk "/^Shmem:/ { print \$2 }" /proc/meminfo; }
	before=$(shared) && dd if=/dev/zero bs=1M count=32 && [ $(($(shared) - before)) -lt 1024 ]'
bench_once --user 7 -- sh -c 'seq 5000 >/dev/stdout; exit 3' >/dev/null 2>shown
check_equal "a failed command's last 8 KiB of output are shown, in order" \
	"$(grep -x '[0-9]*' shown | md5sum)" "$(seq 5000 | tail -c 8192 | md5sum)"
check "a daemon that the setup starts can write output after the setup has ended" bench_once \
	--setup 'rm -f go wrote; mkfifo go wrote; (read -r _ <go; /bin/echo hello; echo $? >wrote) &' \
	-- sh -c 'echo >go && timeout 60 grep -qx 0 wrote'

# This copy of the workload believes that it runs on a kernel whose HVO is broken.
events=$(faulty-workload --repeat=1 --word=grep --word=-x --word=0 --word=/proc/sys/vm/hugetlb_optimize_vmemmap command:0:0:31)
check_equal "on a faulty kernel, only the mode off runs" \
	"$(echo "$events" | jq -r 'select(.event == "sample").mode' | xargs)" 'off off'
check_equal "on a faulty kernel, stock and pv fail and say why" \
	"$(echo "$events" | grep -c 'HVO stays off, because it is broken in this kernel: [a-z]')" 2
check_match "on a faulty kernel, a workload without huge pages still runs" \
	"$(faulty-workload --repeat=1 fault:64:0:2)" '"event":"sample"'
echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
check_fails "a faulty kernel that has HVO on is refused" 125 'HVO is on, but broken' faulty-workload pool:1:0:1
echo 0 >/proc/sys/vm/hugetlb_optimize_vmemmap

start_long_bench() {
	rm -f progress
	pvflush bench --here --mode stock --pages 32 --repeat 1000 --json long.json 2>progress >&2 &
	wait_until 120 grep -qs 'round 2 of' progress
}

check "a long run gets under way" start_long_bench
check_equal "stock has HVO on, though enable_hvo ends it with batching" \
	"$(cat /proc/sys/vm/hugetlb_optimize_vmemmap)" 1
check_fails "a second benchmark is refused meanwhile" 125 'another benchmark' bench_once --pages 1
kill -TERM $!
wait $!
check_equal "an interrupted run ends by the signal" $? 143
check_equal "pools and switches are put back after SIGTERM" "$(settings)" "$before"
check "an interrupted run keeps its finished rounds" \
	jq -e '.interrupted and (.results | length == 2 and all(.seconds > 0))' long.json

check "a second long run gets under way" start_long_bench
kill -KILL $!
wait $!
check_equal "SIGKILL ends the benchmark" $? 137
check "pools and switches are put back after SIGKILL" wait_until 60 is_restored

# The lock is held until the orphaned workload has ended.
wait_until 60 sh -c '! pidof pvflush-workload' >&2
check_fails "a switch that cannot be put back fails the run, with the difference" 125 \
	'not be put back.*parameters/batch was 1, and is now gone' \
	pvflush bench --here --mode off --repeat 1 --teardown 'rmmod pvflush || true' -- true
check_match "check notices that the driver has gone" "$(pvflush check)" 'driver +not loaded'
check_fails "pv needs the driver" 2 'only modes are off and stock' pvflush bench --here --mode pv
# Without the driver and its source, nothing in this guest says that its kernel is checked.
check_fails "--here does not turn HVO on in a kernel that is not known to be checked" 125 \
	'will not turn HVO on: .*not been checked' bench_once --pages 1
check "the mode off runs on an unchecked kernel" pvflush bench --here --mode off --pages 1 --repeat 1
echo 1 >/proc/sys/vm/hugetlb_optimize_vmemmap
check "the mode stock runs on an unchecked kernel whose owner has turned HVO on" bench_once --pages 1
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
