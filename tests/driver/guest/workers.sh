# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2317 # Some functions are called by name.
# Workers share a resize, and it ends as the kernel's own would. The guest zeroes new pages, and has
# two nodes and four CPUs, of which the last is isolated.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

mishaps=/sys/module/mishaps/parameters
pause=/sys/module/pause/parameters
group=/sys/fs/cgroup/few

# crew COMMAND...: the CPUs that it ran on or gave work to. It leaves the pool empty.
crew() {
	echo >$tracing/trace
	must "$@"
	sed -n 's/.* \[00\([0-9]\)\] .*function=crew_help.* req_cpu=\([0-9]*\).*/\1 \2/p' $tracing/trace |
		xargs -rn 1 | sort -u | xargs
	resize 0
}

has_risen_to() {
	[ "$(cat $state/worker_pages)" -ge "$1" ]
}

# by_workers PAGES COMMAND [MEANWHILE]: the shell command's task sleeps until workers have done so
# many of its pages. Otherwise it might be through before they have begun.
by_workers() {
	goal=$(($(cat $state/worker_pages) + $1))
	must insmod "$MODULES/pause.ko" function=pvflush:take_pieces
	sh -c "echo \$\$ >$pause/pid && $2" &
	wait_until 60 has_risen_to $goal && wait_until 60 grep -q Y $pause/paused
	outcome=$?
	"${3:-:}"
	write $pause/paused N
	wait
	must rmmod pause
	return $outcome
}

begin_rmmod() {
	must rmmod pvflush &
	must wait_until 60 grep -q going /sys/module/pvflush/initstate
}

by_node() {
	cat "$(node_pool 0)/nr_hugepages" "$(node_pool 1)/nr_hugepages" | xargs
}

# in_group COMMAND: for a shell.
in_group() {
	sh -c "echo 0 >$group/cgroup.procs && $1"
}

# Each node's pages after writes of all kinds. Odd sizes show whose turn it is.
placements() {
	must numactl --membind 1 sh -c "echo 33 >$small/nr_hugepages_mempolicy" && by_node
	resize 66 && by_node
	write "$(node_pool 0)/nr_hugepages" 49 && by_node
	must in_group "echo 131 >$small/nr_hugepages" && by_node
	resize 164 && by_node
	resize 0
}

must insmod "$MODULES/mishaps.ko"
must mount -t cgroup2 none /sys/fs/cgroup
write /sys/fs/cgroup/cgroup.subtree_control +cpuset
must mkdir $group
write $group/cpuset.cpus 1-2
write $group/cpuset.mems 1
stock=$(placements | xargs)
check_match "without the driver, a policy and a cpuset each keep to node 1" "$stock" '^0 33 .. .. 49 .. 49 82 '

load_driver
check_equal "the feature is on" "$(cat $state/features/parallel)" on

# First, while nothing has broken up the ranges that it needs.
check "workers allocate two 1 GiB pages on one node" by_workers 2 \
	"echo 2 >/sys/devices/system/node/node1/hugepages/hugepages-1048576kB/nr_hugepages"
check_match "which are optimised" "$(pool)" "optimized=2 plain=0 errors=0"

# Freeing is worth a crew only from 2 GiB on. Demoting gets that much without zeroing it again.
write $gigantic/demote 2
check "workers do a shrink" by_workers 1000 "echo 0 >$small/nr_hugepages"
check_equal "which leaves nothing" "$(pool)" "$empty"

check_equal "pages go to the nodes as without the driver" "$(placements | xargs)" "$stock"
check "workers do a grow for a task in a cpuset" by_workers 32 \
	"echo 0 >$group/cgroup.procs && echo 32 >$small/nr_hugepages"
check_equal "and keep to its nodes" "$(by_node)" "0 32"
resize 0

use_tracing
write $tracing/events/workqueue/workqueue_queue_work/enable 1
# Enough for four CPUs, so that none is left out for want of work.
grow="echo 64 >$small/nr_hugepages"
check_equal "every CPU works but the isolated one" "$(crew taskset -c 0-3 sh -c "$grow")" "0 1 2"
check_equal "in a cpuset, only its CPUs do" "$(crew in_group "$grow")" "1 2"
check_equal "a few pages wake none" "$(crew resize 8)" ""
write $switches/workers 2
check_match "workers=2 means two CPUs" "$(crew resize 48)" '^. .$'
write $switches/workers 1
check_equal "and workers=1 the caller alone" "$(crew resize 48)" ""
write $switches/workers 8
write $tracing/events/workqueue/workqueue_queue_work/enable 0

# The pages that are freed last are the first to be allocated again.
resize 32
must huge-map use 32
check_equal "control: pages that have been used are not zero" "$(cat $mishaps/unzeroed)" 32
resize 0
write $hvo 0
check "workers grow a pool with HVO off too" by_workers 64 "echo 64 >$small/nr_hugepages"
check_equal "and every new page is zero" "$(cat $mishaps/unzeroed)" 0
write $hvo 1
resize 0

write $mishaps/kill_at 40
sh -c "echo \$\$ >$mishaps/pid && echo 400 >$small/nr_hugepages" 2>/dev/null
check_equal "a fatal signal ends a grow" $? 137
read -r size <$small/nr_hugepages
check_between "after which each other CPU begins one page at most" "$(cat $mishaps/strikes)" 1 3
check_between "the pages so far stay" "$size" 40 399
check_equal "and are in the pool" "$(pool)" "$(idle_pool "$size")"
resize 0

check "a grow meets rmmod" by_workers 64 "$grow" begin_rmmod
check_equal "and ends whole" "$(pool)" "$(idle_pool 64)"
resize 0
check_key_references "no key reference is left" 0
finish_cleanly
