# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # Some functions are called by name.
# Workers share a resize, harm no other task, and leave the pool as the kernel alone would. The guest
# zeroes new pages, and has two nodes and four CPUs, of which the last is isolated.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

mishaps=/sys/module/mishaps/parameters
pause=/sys/module/pause/parameters
group=/sys/fs/cgroup/few
# Steps for the shell that resizes. Each ends with a pause, in which the other CPUs fall idle.
settle='! read -rt 0.1 _ <>/tmp/silent'
on_all_cpus="taskset -p 7 \$\$ >/dev/null && taskset -p f \$\$ >/dev/null && $settle"
on_three_cpus="taskset -p 7 \$\$ >/dev/null && $settle"
in_group="echo 0 >$group/cgroup.procs && taskset -p 6 \$\$ >/dev/null && $settle"
# Enough for four CPUs, so that none is left out for want of work.
grow="echo 96 >$small/nr_hugepages"
# What the caller does itself before start_paused stops it.
callers_pieces=24

# write_with_workers FILE VALUE: from a task that may use every CPU but the isolated one.
write_with_workers() {
	must sh -c "$on_three_cpus && echo $2 >$1"
}

# start_paused COMMAND: runs the shell command as $caller, and returns once that is paused in the
# middle of a resize. Its workers are paused before their first piece.
start_paused() {
	must insmod "$MODULES/pause.ko" function=pvflush:do_next_piece nth=$((callers_pieces + 1)) threads_paused=Y
	pages_before=$(cat $state/worker_pages)
	sh -c "echo \$\$ >$pause/pid && $on_three_cpus && $1" &
	caller=$!
	must wait_until 60 grep -q Y $pause/paused
}

resume_workers() {
	write $pause/threads_paused N
}

resume_caller() {
	write $pause/paused N
}

end_paused() {
	resume_workers
	resume_caller
	must wait $caller
	must rmmod pause
}

# Prints the directory of each worker that $caller has.
workers() {
	grep -lsx pvflush-worker "/proc/$caller/task"/*/comm | sed 's|/comm$||'
}

has_no_workers() {
	[ -z "$(workers)" ]
}

workers_cpus() {
	for worker in $(workers); do
		awk '/^Cpus_allowed_list/ { print $2 }' "$worker/status"
	done | xargs
}

pages_by_workers() {
	echo $(($(cat $state/worker_pages) - pages_before))
}

let_workers_finish() {
	resume_workers
	must wait_until 60 has_no_workers
}

# left_to_workers COMMAND: prints how many pages the workers do while the command's task is paused.
left_to_workers() {
	start_paused "$1"
	let_workers_finish
	pages_by_workers
	end_paused
}

# occupy CPU [PREFIX...]: keeps the CPU busy until free_cpus.
occupy() {
	occupied=$1
	shift
	: >/tmp/occupying
	taskset -c "$occupied" "$@" sh -c ": >/tmp/occupied$occupied; while [ -e /tmp/occupying ]; do :; done" &
	occupiers="${occupiers:-} $!"
	must wait_until 60 test -e "/tmp/occupied$occupied"
}

free_cpus() {
	rm /tmp/occupying /tmp/occupied?
	# shellcheck disable=SC2086 # Several ids.
	wait $occupiers
	occupiers=
}

cpu_time_of_group() {
	awk '$1 == "usage_usec" { print $2 }' $group/cpu.stat
}

by_node() {
	cat "$(node_pool 0)/nr_hugepages" "$(node_pool 1)/nr_hugepages" | xargs
}

# Each node's pages after writes of all kinds. Odd sizes show whose turn it is.
placements() {
	must numactl --membind 1 sh -c "$on_three_cpus && echo 33 >$small/nr_hugepages_mempolicy" && by_node
	write_with_workers $small/nr_hugepages 66 && by_node
	write_with_workers "$(node_pool 0)/nr_hugepages" 49 && by_node
	must sh -c "$in_group && echo 131 >$small/nr_hugepages" && by_node
	write_with_workers $small/nr_hugepages 164 && by_node
	resize 0
}

# This shell keeps to the isolated CPU, so that it leaves the others idle.
must taskset -p 8 $$ >/dev/null
must mkfifo /tmp/silent
must insmod "$MODULES/mishaps.ko"
must mount -t cgroup2 none /sys/fs/cgroup
write /sys/fs/cgroup/cgroup.subtree_control +cpuset
must mkdir $group
write $group/cpuset.cpus 1-2
write $group/cpuset.mems 1
stock=$(placements | xargs)
check_match "without the driver, a policy and a cpuset each keep to node 1" "$stock" '^0 33 .. .. 49 .. 49 82 '

load_driver
check_equal "the workers are on" "$(cat $state/features/parallel)" on
count_calls workers pvflush:worker_main

# First, while nothing has broken up the ranges that 1 GiB pages need.
check_equal "1 GiB pages, whose zeroing cannot be interrupted, get no workers" \
	"$(rise calls/workers write_with_workers $gigantic/nr_hugepages 4) $(cat $gigantic/nr_hugepages)" "0 4"

# Freeing is worth a worker only from 4 GiB on. Demoting gets that much without zeroing it again.
write $gigantic/demote 4
check_between "workers do the rest of a shrink" "$(left_to_workers "echo 0 >$small/nr_hugepages")" \
	"$(if_kernel_does batch_resizes 1600 600)" 2048
check_equal "a shrink by workers leaves nothing" "$(pool)" "$empty"
check_equal "workers put pages on the same nodes as the kernel does" "$(placements | xargs)" "$stock"

start_paused "$on_all_cpus && $grow"
check_equal "each worker may move among all CPUs but the isolated one" "$(workers_cpus)" '0-2 0-2'
for cpu in 0 1 2; do occupy $cpu; done
resume_workers
sleep 1
check_between "a worker whose CPU is wanted ends its piece and takes no other" "$(pages_by_workers)" 0 3
free_cpus
let_workers_finish
check_equal "control: workers go on once their CPUs are idle" "$(pages_by_workers)" $((96 - callers_pieces))
end_paused
resize 0

for cpu in 0 1 2; do occupy $cpu; done
check_equal "no worker starts while no CPU is idle" "$(rise calls/workers write_with_workers $small/nr_hugepages 96)" 0
free_cpus
resize 0
check_between "control: workers start on idle CPUs" "$(rise calls/workers write_with_workers $small/nr_hugepages 96)" 1 2
resize 0

# The workers are tied to that CPU, as they would be where the scheduler balances no load.
write /proc/sys/kernel/sched_rt_runtime_us -1
start_paused "$grow"
must taskset -p 3 $caller >/dev/null
for worker in $(workers); do must taskset -p 4 "${worker##*/}" >/dev/null; done
occupy 2 chrt -f 50
resume_workers
resume_caller
check "a real-time task on a worker's CPU does not hold up the grow" wait_until 20 has_no_workers
free_cpus
end_paused
resize 0

start_paused "renice -n 7 -p \$\$ && $in_group && $grow"
check_equal "a worker keeps to the CPUs of the caller's cpuset" "$(workers_cpus)" 1-2
check_equal "a worker has the caller's cgroup and nice value" \
	"$(cat "$(workers)/cgroup") $(awk '{ print $19 }' "$(workers)/stat")" "0::/few 7"
time_before=$(cpu_time_of_group)
let_workers_finish
check "the caller's cgroup is charged for a worker's time" test "$(cpu_time_of_group)" -gt "$time_before"
end_paused
check_equal "workers keep to the nodes of the caller's cpuset" "$(by_node)" "0 96"
resize 0

check_equal "a few pages get no worker" "$(rise calls/workers write_with_workers $small/nr_hugepages 8)" 0
write $switches/workers 2
check_equal "workers=2 means the caller and one worker" "$(rise calls/workers write_with_workers $small/nr_hugepages 96)" 1
resize 0
write $switches/workers 1
check_equal "workers=1 means the caller alone" "$(rise calls/workers write_with_workers $small/nr_hugepages 96)" 0
resize 0
write $switches/workers 8
check_equal "a program has one thread again when its write returns" \
	"$(sh -c "$on_three_cpus && $grow && set -- /proc/\$\$/task/* && echo \$#")" 1
resize 0

write $mishaps/fail_first_hard_try Y
must sh -c "$on_three_cpus && echo \$\$ >$mishaps/pid && echo 96 >$(node_pool 1)/nr_hugepages"
write $mishaps/fail_first_hard_try N
check_equal "after a worker has tried hard in vain, the kernel still tries hard" \
	"$(by_node) struck=$(($(cat $mishaps/strikes) > 0))" "0 96 struck=1"
resize 0

# The pages that are freed last are the first to be allocated again.
resize 32
must huge-map use 32
check_equal "control: pages that have been used are not zero" "$(cat $mishaps/unzeroed)" 32
resize 0
write $hvo 0
check_equal "workers grow a pool with HVO off too" "$(left_to_workers "$grow")" $((96 - callers_pieces))
check_equal "every page that workers have allocated is zero" "$(cat $mishaps/unzeroed)" 0
write $hvo 1
resize 0

write $mishaps/strikes 0
write $mishaps/kill_at 40
sh -c "$on_three_cpus && echo \$\$ >$mishaps/pid && echo 400 >$small/nr_hugepages" 2>/dev/null
check_equal "a fatal signal ends a grow" $? 137
read -r size <$small/nr_hugepages
check_between "after a signal, each CPU begins one page at most" "$(cat $mishaps/strikes)" 1 3
check_between "the pool keeps the pages from before a signal" "$size" 40 399
check_equal "a signal leaves no page outside the pool" "$(pool)" "$(idle_pool "$size")"
resize 0

if kernel_does wait_for_rcu_to_remap; then
	count_calls expedited synchronize_rcu_expedited
	overcommit 8
	check_equal "beside an isolated CPU, faults expedite no grace period" \
		"$(rise calls/expedited huge-map fault 8)" 0
	write /sys/devices/virtual/workqueue/cpumask f
	check_between "control: with no CPU isolated, each fault expedites its own" \
		"$(rise calls/expedited huge-map fault 8)" 8 16
fi

write $tracing/events/workers/enable 0
start_paused "$grow"
must rmmod pvflush &
must wait_until 60 grep -q going /sys/module/pvflush/initstate
end_paused
wait
check_equal "a grow whose workers meet rmmod ends whole" "$(pool)" "$(idle_pool 96)"
resize 0
check_key_references "no key reference is left" 0
finish_cleanly
