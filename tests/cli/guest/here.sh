# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest: here.sh TESTS BUILD
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
PATH=$2:$PATH
cd /tmp || exit

report=$(pvflush check)
check_equal "check works in a guest" $? 0
note "$report"
check_match "it says that HVO is off, and how to turn it on" "$report" 'HVO +off; .*sysctl'
check_match "it says why the transport is IPIs" "$report" 'transport +ipi: .+'
check_match "it lists the hooks" "$report" 'feature [a-z_]+ +on'
check_match "it names the CPU flag that 1 GiB pages lack" "$report" '1 GiB pages +no: .*pdpe1gb'
check_match "so does a workload that needs them" \
	"$(pvflush bench --here --workload demote --mode off --pages 1)" 'Failed.*pdpe1gb'
check_equal "--json says the same" \
	"$(pvflush check --json | jq -r '.kernel | "\(.hvo) \(.driver.transport) \(.hypercall_offered)"')" \
	'off ipi false'

settings() {
	grep . /proc/sys/vm/hugetlb_optimize_vmemmap /proc/sys/vm/nr_overcommit_hugepages \
		/sys/module/pvflush/parameters/* /sys/devices/system/node/node*/hugepages/*/nr_hugepages
}
is_restored() { [ "$(settings)" = "$before" ]; }

echo 3 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages || exit
echo 5 >/proc/sys/vm/nr_overcommit_hugepages
echo 0 >/sys/module/pvflush/parameters/hypercall
echo 1 >/sys/module/pvflush/parameters/enable_hvo
echo 0 >/proc/sys/vm/hugetlb_optimize_vmemmap
before=$(settings)

pvflush bench --here --workload pool,surplus --mode off,stock,pv --pages 8 --repeat 1 \
	--json here.json >&2
check_equal "bench --here succeeds" $? 0
check_equal "it measures this machine, with batch beside pv" \
	"$(jq -c '[.results[] | select(.seconds > 0) | [.vmm, .vcpus, .mode]] | [length, unique]' here.json)" \
	'[24,[["here",2,"batch"],["here",2,"off"],["here",2,"pv"],["here",2,"stock"]]]'
check "it knows that these times are emulated" jq -e '.host.lab' here.json
check_equal "it puts pools and switches back" "$(settings)" "$before"

pvflush bench --here --workload fault --mode stock --pages 512 --repeat 1 --json fault.json >&2
check "with per-VMA locks, hardly a fault takes mmap_lock" \
	jq -e '.results[2] | .phase == "beside-mmap" and .mmap_locks_per_fault >= 0 and .mmap_locks_per_fault < 0.1' fault.json

# shellcheck disable=SC2016 # The steps expand these.
pvflush bench --here --mode off,stock,pv --budget 0 --user 7 --env WORD='a b' --json command.json --csv command.csv \
	--setup 'echo "setup $(id -u)" >>steps; chmod 666 steps; echo 9 >/proc/sys/vm/nr_hugepages' \
	--teardown 'echo teardown >>steps' -- sh -c 'echo "{}"; echo "$(id -u) $WORD" \
	$(cat /proc/sys/vm/hugetlb_optimize_vmemmap /sys/module/pvflush/parameters/spare) >>steps' >answer
check_equal "a command is timed" $? 0
check_equal "it runs in each mode as its user, between root's setup and teardown" \
	"$(head -n 3 steps | xargs), $(sort steps | uniq -c | xargs)" \
	'setup 0 7 a b 0 none teardown, 4 7 a b 0 none 8 7 a b 1 auto 4 7 a b 1 none 16 setup 0 16 teardown'
check "a spent budget gives three rounds, and an interval" jq -e '.results | length == 4 and
	all(.workload == "command" and (.samples | length) == 3 and .ci_low <= .seconds and .seconds <= .ci_high)' command.json
check_match "the CSV has the speed-ups" "$(head -n 1 command.csv)" ',speed_up,speed_up_low,speed_up_high,'
check_match "the answer says that it took no huge page" "$(cat answer)" 'no huge page'
pvflush bench --here --mode stock --repeat 1 --json command.json -- sh -c 'echo 7 >/proc/sys/vm/nr_hugepages' >&2
check_equal "another's huge pages are counted" "$(jq '.results[0].huge_pages' command.json)" 4
for step in setup teardown; do
	check_fails "a $step that fails shows its output" 1 '^oh no$' \
		pvflush bench --here --mode stock --json command.json "--$step" 'echo oh no; exit 3' -- true
	check "and gives no time" jq -e ".results[0] | .seconds == null and .error == \"the $step ended with status 3\"" command.json
done
check_fails "a command that is missing" 1 'cannot run gone' pvflush bench --here --mode stock -- gone
pvflush bench --here --mode stock --teardown 'touch tidy' -- sh -c 'touch begun; sleep 1000' >&2 &
wait_until 120 test -e begun
kill -TERM $!
wait $!
check "an interrupted command is torn down" test -e tidy
check_equal "commands leave pools and switches as they were" "$(settings)" "$before"

start_long_bench() {
	rm -f progress
	pvflush bench --here --mode stock --pages 32 --repeat 1000 --json long.json 2>progress >&2 &
	wait_until 120 grep -qs 'round 2 of' progress
}

check "a long run gets under way" start_long_bench
check_equal "stock has HVO on, though enable_hvo ends it with batching" \
	"$(cat /proc/sys/vm/hugetlb_optimize_vmemmap)" 1
kill -TERM $!
wait $!
check_equal "an interrupted run ends by the signal" $? 143
check_equal "it puts them back too" "$(settings)" "$before"
check "it keeps what it finished" \
	jq -e '.interrupted and (.results | length == 2 and all(.seconds > 0))' long.json

check "and another" start_long_bench
kill -KILL $!
wait $!
check_equal "SIGKILL ends it" $? 137
check "they are put back even after SIGKILL" wait_until 60 is_restored

rmmod pvflush
check_match "check notices that the driver has gone" "$(pvflush check)" 'driver +not loaded'
check_fails "pv needs the driver" 2 'only modes are off and stock' pvflush bench --here --mode pv
check_equal "the kernel log is clean" "$(kernel_complaints)" ""
finish
