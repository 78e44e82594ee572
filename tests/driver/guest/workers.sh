# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # Some functions are called by name.
# Workers share the zeroing of a resize, a reservation and a 1 GiB page. They harm no other task, and
# leave the pool as the kernel alone would. The guest zeroes new pages, and has two nodes and four
# CPUs, of which the last is isolated.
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
# Enough for three CPUs, so that none is left out for want of work.
grow="echo 96 >$small/nr_hugepages"

# The emulator runs one CPU at a time, so trials fail, and a later job would wait long for its own.
forget_trials() {
	write $switches/workers "$(cat $switches/workers)"
}

# write_with_workers FILE VALUE: from a task that may use every CPU but the isolated one.
write_with_workers() {
	[ ! -e $switches ] || forget_trials
	must sh -c "$on_three_cpus && echo $2 >$1"
}

# start_paused COMMAND: runs the shell command as $caller, and returns once that has started its
# first worker, $worker. Both are then paused before their next piece.
start_paused() {
	must insmod "$MODULES/pause.ko" function=pvflush:do_next_piece after=pvflush:worker_start workers_paused=Y
	forget_trials
	pages_before=$(cat $state/worker_pages)
	sh -c "echo \$\$ >$pause/pid && $on_three_cpus && $1" &
	caller=$!
	must wait_until 60 grep -q Y $pause/paused
	must wait_until 60 has_paused_workers 1
	worker=$(paused_workers)
}

# pause_again PIECES: lets the caller do that many pieces.
pause_again() {
	write $pause/nth $(($1 + 1))
	resume_caller
	must wait_until 60 grep -q Y $pause/paused
}

resume_workers() {
	write $pause/workers_paused N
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

# Prints the process id of each worker.
workers() {
	grep -lsx pvflush-worker /proc/[0-9]*/comm | cut -d / -f 3
}

# A worker that has nothing to do is in the state I.
paused_workers() {
	for id in $all_workers; do
		! grep -q '^State:.D' "/proc/$id/status" || echo "$id"
	done
}

has_paused_workers() {
	[ "$(paused_workers | wc -l)" -ge "$1" ]
}

worker_cpus() {
	awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$worker/status"
}

pages_by_workers() {
	echo $(($(cat $state/worker_pages) - pages_before))
}

workers_have_done() {
	[ "$(pages_by_workers)" -ge "$1" ]
}

# check_shared NAME PAGES COMMAND: workers do that many pages of 2 MiB while the command is paused.
check_shared() {
	start_paused "$3"
	resume_workers
	check "$1" wait_until 60 workers_have_done "$2"
	end_paused
}

# workers_started COMMAND: by the shell command, which may use every CPU but the isolated one.
workers_started() {
	forget_trials
	rise calls/workers sh -c "$on_three_cpus && $1"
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

cpu_time_of_workers() {
	for id in $all_workers; do cat "/proc/$id/schedstat"; done | awk '{ ns += $1 } END { print int(ns / 1000) }'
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
write /sys/fs/cgroup/cgroup.subtree_control '+cpuset +cpu'
must mkdir $group
write $group/cpuset.cpus 1-2
write $group/cpuset.mems 1
stock=$(placements | xargs)
check_match "without the driver, a policy and a cpuset each keep to node 1" "$stock" '^0 33 .. .. 49 .. 49 82 '

load_driver
check_equal "the workers are on" "$(cat $state/features/parallel)" on
all_workers=$(workers)
check_equal "there is a worker for each CPU but one" "$(echo "$all_workers" | wc -l)" 3
count_calls workers pvflush:worker_start
must insmod "$MODULES/take_turns.ko"

# First, while nothing has broken up the ranges that 1 GiB pages need.
one_gigantic=/sys/devices/system/node/node1/hugepages/hugepages-1048576kB/nr_hugepages
write $one_gigantic 1
first_pfn=$(audit_value first_pfn)
must huge-map use 1G
check_equal "control: a 1 GiB page that has been used is soiled all over" "$(cat $mishaps/unzeroed)" 512
shared_before=$(cat $state/zero_shared_bytes)
start_paused "exec huge-map fresh 1G"
check_equal "a program whose fault has a worker still has one thread" "$(cd /proc/$caller/task && echo *)" $caller
resume_workers
check "workers zero a 1 GiB page at a fault" wait_until 60 workers_have_done 256
end_paused
check_equal "a 1 GiB page that workers have zeroed at a fault is wholly zero" "$(failed_steps)" ""
check_equal "zero_shared_bytes counts what the workers have zeroed" \
	$(($(cat $state/zero_shared_bytes) - shared_before)) $(($(pages_by_workers) << 21))

must mkdir /tmp/huge
must mount -t hugetlbfs -o pagesize=1G none /tmp/huge
check_shared "workers zero a 1 GiB page at fallocate" 256 ": >/tmp/huge/file && exec fallocate -l 1G /tmp/huge/file"
check_equal "a 1 GiB page that workers have zeroed at fallocate is wholly zero" "$(cat $mishaps/unzeroed)" 0
must umount /tmp/huge

must huge-map use 1G
# Nothing else must get part of the range in between.
check_shared "workers zero a new 1 GiB page" 256 "echo 0 >$one_gigantic && echo 1 >$one_gigantic"
check_equal "a new 1 GiB page that workers have zeroed on soiled memory is wholly zero" \
	"$(audit_value first_pfn) $(cat $mishaps/unzeroed)" "$first_pfn 0"
check "that page can be used" huge-map fresh 1G
write $one_gigantic 0
check_equal "that page can be freed" "$(pool)" "$empty"

check_equal "workers put pages on the same nodes as the kernel does" "$(placements | xargs)" "$stock"

start_paused "$on_all_cpus && $grow"
check_equal "a worker may move among all CPUs but the isolated one" "$(worker_cpus)" 0-2
for cpu in 0 1 2; do occupy $cpu; done
resume_workers
sleep 1
check_between "a worker whose CPU is wanted ends its piece and takes no other" "$(pages_by_workers)" 0 1
free_cpus
check "control: a worker goes on once its CPU is idle" wait_until 60 workers_have_done 48
end_paused
resize 0

# The caller judges a trial after 8 of its pieces, and the worker does none meanwhile.
start_paused "echo 400 >$small/nr_hugepages"
pause_again 8
resume_workers
must wait_until 60 workers_have_done 1
sleep 1
check_equal "a worker that has not made the job faster takes no further piece" "$(pages_by_workers)" 1
write $pause/workers_paused Y
write $pause/armed N
pause_again 0
check "a worker that has been dismissed is tried again" wait_until 60 has_paused_workers 1
end_paused
resize 0

# A paused worker fails each trial. After the fourth, in round 26, the next is 64 rounds away.
start_paused "echo 320 >$small/nr_hugepages"
pause_again 240
end_paused
resize 0
check_equal "a job does not repeat the trials that have just failed" \
	"$(rise calls/workers sh -c "$on_three_cpus && $grow")" 0
resize 0

for cpu in 0 1 2; do occupy $cpu; done
check_equal "no worker starts while no CPU is idle" "$(workers_started "$grow")" 0
free_cpus
resize 0
check_between "control: workers start on idle CPUs" "$(workers_started "$grow")" 1 24
resize 0

# The worker is tied to that CPU, as it would be where the scheduler balances no load.
write /proc/sys/kernel/sched_rt_runtime_us -1
start_paused "$grow && : >/tmp/grown"
must taskset -p 3 $caller >/dev/null
must taskset -p 4 "$worker" >/dev/null
occupy 2 chrt -f 50
resume_workers
resume_caller
check "a real-time task on a worker's CPU does not hold up the grow" wait_until 20 test -e /tmp/grown
free_cpus
# From Linux 6.2 on, a task never leaves the CPUs that taskset has given it.
must taskset -p f "$worker" >/dev/null
end_paused
resize 0

start_paused "renice -n 7 -p \$\$ && $in_group && $grow"
check_equal "a worker keeps to the CPUs of the caller's cpuset" "$(worker_cpus)" 1-2
check_equal "a worker has the caller's nice value" "$(awk '{ print $19 }' "/proc/$worker/stat")" 7
end_paused
check_equal "workers keep to the nodes of the caller's cpuset" "$(by_node)" "0 96"
resize 0

overcommit 96
start_paused "$in_group && exec huge-map reserve 96 'cat $(node_pool '[01]')/surplus_hugepages >/tmp/surplus'"
resume_workers
check "workers zero the surplus pages of a reservation" wait_until 60 workers_have_done 48
end_paused
check_equal "surplus pages from workers keep to the caller's cpuset" "$(xargs </tmp/surplus)" "0 96"
drain
check_fails "workers do not exceed the limit on surplus pages" 1 'Cannot allocate memory' \
	sh -c "$on_three_cpus && huge-map reserve 97"
drain
check_equal "reservations with workers leave nothing" "$(pool)" "$empty"
overcommit 0

# The caller does a few pieces and the worker all the others, so most of the time is the worker's.
group_before=$(cpu_time_of_group) workers_before=$(cpu_time_of_workers)
check_shared "a worker helps a caller in a cgroup" 300 "$in_group && echo 350 >$small/nr_hugepages"
check "the caller's cgroup is charged for a worker's time" \
	test $(($(cpu_time_of_group) - group_before)) -ge $((($(cpu_time_of_workers) - workers_before) * 9 / 10))
resize 0

write $group/cpu.max '400000 100000'
must mkdir $group/below
check_equal "a caller below a cgroup with a CPU quota gets no worker" \
	"$(workers_started "echo 0 >$group/below/cgroup.procs && $grow")" 0
resize 0
must rmdir $group/below
write $group/cpu.max max
check_equal "a real-time caller gets no worker" "$(workers_started "chrt -f 1 sh -c '$grow'")" 0
resize 0
check_equal "a SCHED_IDLE caller gets no worker" "$(workers_started "chrt -i 0 sh -c '$grow'")" 0
resize 0
check_equal "a few pages get no worker" "$(workers_started "echo 24 >$small/nr_hugepages")" 0
resize 0
write $switches/workers 1
check_equal "workers=1 means the caller alone" "$(workers_started "$grow")" 0
resize 0
write $switches/workers 8

forget_trials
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
check_shared "workers grow a pool with HVO off too" 48 "$grow"
check_equal "every page that workers have allocated is zero" "$(cat $mishaps/unzeroed)" 0
write $hvo 1
resize 0

forget_trials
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
check_equal "rmmod leaves no worker" "$(workers)" ""
check_key_references "no key reference is left" 0
finish_cleanly
