# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154,SC2086 # lib.sh has the variables, which are paths without spaces.
# For transport.sh: the broadcasts that send sleepers a hypercall. Each must still wait for every CPU
# that has interrupts off.
# shellcheck source=tests/driver/guest/spare-lib.sh
. ./spare-lib.sh

# check_waits NAME FUNCTION: FUNCTION is the kernel function that broadcasts.
check_waits() {
	check_equal "$1 waits for a CPU that has interrupts off" "$(spinner function="$2")" "waited for"
	check_equal "$1 waits for a CPU that wakes just before the hypercall" \
		"$(spinner function="$2" late=1)" "waited for"
	check_equal "control: $1 overtakes a CPU that wakes late, if fooled at its second look" \
		"$(overtaking_spinner function="$2" late=1 fooled=1)" overtaken
}

check_flushes_wait() {
	spare kernel
	check_waits spare=kernel flush_tlb_kernel_range
	spare walk
}

# The host empties the whole TLB of each CPU that a hypercall names. The kernel does that only for
# more than 33 pages, and HVO flushes 8 for one huge page.
check_short_vmemmap_flushes() {
	check_equal "control: a long flush of the vmemmap overtakes a CPU that has interrupts off" \
		"$(overtaking_spinner vmemmap_pages=34) $(overtaking_spinner vmemmap_pages=34 late=1)" \
		"overtaken overtaken"
	check_equal "a short flush of the vmemmap waits for a CPU that has interrupts off" \
		"$(spinner vmemmap_pages=33)" "waited for"

	taskset 2 sh -c ': >/tmp/busy; while :; do :; done' &
	busy=$!
	must wait_until 60 test -e /tmp/busy
	spared=$(cat $state/spared_kernel)
	check_between "lone huge pages are flushed by IPI on a running CPU" \
		"$(flush_ipis huge-map fault 16)" 16 100
	check_between "lone huge pages leave an idle CPU asleep" $(($(cat $state/spared_kernel) - spared)) 8 50
	check_equal "a grow and a shrink send no IPI to a running CPU" "$(flush_ipis cycle 32)" 0
	kill $busy
	wait $busy 2>/dev/null
}

# flip FILE COUNT: switches a setting on and off that many times.
flip() {
	for _ in $(seq "$2"); do
		echo 1 >"$1" && echo 0 >"$1" || return
	done
}

check_spare_kernel() {
	spare auto
	check_match "spare=auto leaves a small guest's flushes to IPIs" \
		"$(cat $state/features/spare_kernel)" '^off: spare is auto'
	check_spares kernel 200 broadcast-work secret 200
	check_waits set_memory set_memory_rw

	must insmod "$MODULES/mishaps.ko" spoil_hypercall=version
	check_equal "after a failed hypercall nobody is spared" \
		"$(rise spared_kernel broadcast-work secret 20)" 0
	check_between "after a failed hypercall every CPU is interrupted" \
		"$(rise ipis broadcast-work secret 100)" 180 1000
	must rmmod mishaps
	spare auto
}

check_spare_text() {
	key=/proc/sys/kernel/sched_schedstats
	check_match "spare=auto leaves text patching alone" "$(cat $state/features/spare_text)" \
		'^off: spare is auto'
	if ! kernel_does idle_in_noinstr; then
		spare text
		check_equal "spare=text is refused where any code may run in a sleeper" \
			"$(cat $state/features/spare_text) $(rise hypercalls flip $key 1)" \
			"off: this kernel runs ordinary code while a CPU is idle 0"
		spare auto
		return
	fi

	check_spares text 120 flip $key 20
	check_equal "a patch of ordinary code needs no fall-back" "$(rise fallbacks/text_idle_code flip $key 2)" 0
	check_waits "a patch" "$(grep -Eom 1 ' (text_poke_sync|smp_text_poke_sync_each_cpu)$' /proc/kallsyms | xargs)"

	# Enabling the first tracepoint of all also enables others, which would blur the counts.
	write $tracing/events/signal/signal_generate/enable 1
	ordinary=$(rise fallbacks/text_idle_code flip $tracing/events/signal/signal_deliver/enable 1)
	check_between "a static call's trampoline falls back to IPIs" "$ordinary" 2 4
	check_between "the idle loop's own tracepoint falls back to IPIs" \
		"$(rise fallbacks/text_idle_code flip $tracing/events/power/cpu_idle/enable 1)" \
		$((ordinary + 2)) 100
	write $tracing/events/signal/signal_generate/enable 0
	spare auto
}
