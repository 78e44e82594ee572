# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Running the bare-metal guest (tests/flush/guest/). Source it after tests/lib/host.sh.
# shellcheck disable=SC2154 # host.sh sets $build and $scratch.

# Self-test results stay out of the user's cache.
private_cache() {
	export XDG_CACHE_HOME=$scratch/cache
}

# in_shadow_lab: starts the calling script again in a lab without nested paging.
in_shadow_lab() {
	again_in_lab --lab-npt off --timeout 1800
}

# start_guest CPUS 'WORDS' [VMM-OPTION...]: in the background, as $vmm.
start_guest() {
	: >"$scratch/output"
	pvflush-vmm --kernel "$build/tests/flush/guest.elf" --memory 128M --timeout 200 \
		--engine "${engine:-auto}" --stats "$scratch/stats" --cpus "$1" --append "cpus=$1 $2" \
		"${@:3}" </dev/null >>"$scratch/output" 2>&1 &
	vmm=$!
}

# Waits for $vmm, and sets $status and $output.
end_guest() {
	status=0
	wait "$vmm" || status=$?
	output=$(<"$scratch/output")
	note "$(tr '\n' ' ' <<<"$output") (at $SECONDS s)"
}

guest() {
	start_guest "$@"
	end_guest
}

vmm_is_running() {
	kill -0 "$vmm" 2>/dev/null
}

# said NAME: a number that the guest reported.
said() {
	sed -n "s/^$1=//p" <<<"$output"
}

# statistic JQ-FILTER
statistic() {
	jq -r "$1" "$scratch/stats"
}

# no_stale NAME READS: the last guest ended well, after that many reads with none stale.
no_stale() {
	check_equal "$label: $1: none of $2 reads is stale" \
		"$status $(said reads) $(said stale)" "0 $2 0"
}

# The engines that lose flushes must cause stale reads. This and the next two functions need a host
# where a TLB entry lasts through an exit and a halt, as with shadow paging.
check_controls() {
	local control
	for control in do-nothing kick-only; do
		PVFLUSH_BREAK_FLUSHES=$control guest 3 'remap rounds=50'
		check_between "$control: the spinning vCPU reads stale data" "$(said stale_spinning)" 1 50
		check_between "$control: the halted vCPU reads stale data" "$(said stale_halted)" 1 50
	done
	check_match "the VMM warns when a control is selected" "$output" 'WARNING: PVFLUSH_BREAK_FLUSHES'
}

# check_cases PROBE: each case of the self-test that this host can run passes, and its control fails.
check_cases() {
	local name cases=(global)
	# PVM offers no PCIDs, whatever the processor has.
	if grep -qw pcid /proc/cpuinfo && { [ -n "${PVFLUSH_IN_LAB:-}" ] || pvflush check --hardware-kvm; }; then
		cases+=(pcid)
	fi
	[ "$(nproc)" -eq 1 ] || cases+=(moving)
	note "this host can have these cases of the self-test: ${cases[*]}"
	for name in "${cases[@]}"; do
		check_equal "self-test, $name: no read is stale with lazy" \
			"$(jq -c ".engines[1].cases.$name | [.reads, .stale]" <<<"$1")" "[64,0]"
		check_between "self-test, $name: both readers are stale in the control" \
			"$(jq ".control.cases.$name.stale" <<<"$1")" 33 64
	done
}

# A flush reaches its set and no more: a stale read proves that the omitted vCPU was left alone.
check_sets() {
	guest 4 'remap rounds=20 omit=2' --apic-ids 0,63,64,700
	no_stale "the vCPUs of a sparse set" 60
	check_between "$label: the vCPU outside the set is not flushed" "$(said stale_omitted)" 1 20
}

# check_scenarios ROUNDS
check_scenarios() {
	local rounds=$1 stops=0

	guest 3 "remap rounds=$rounds"
	no_stale "a spinning and a halted vCPU" $((3 * rounds))
	guest 6 "remap rounds=$rounds writers=4 pages=4"
	no_stale "four concurrent callers" $((96 * rounds))
	guest 5 "remap rounds=$rounds writers=2 spinners=2" --pin "$(first_host_cpu)"
	no_stale "all vCPUs on one host core" $((10 * rounds))
	guest 3 "remap rounds=$rounds no_steal_time"
	no_stale "a guest without steal time" $((3 * rounds))
	guest 3 "remap rounds=$rounds replug"
	no_stale "a vCPU goes off line and comes back" $((3 * rounds))
	check_equal "$label: the vCPU came back on line in every eighth round" "$(said boots)" $((rounds / 8 + 1))
	guest 3 "remap rounds=$rounds kexec"
	no_stale "a vCPU is restarted as by kexec" $((3 * rounds))

	start_guest 4 "remap rounds=$((2 * rounds)) writers=2"
	while vmm_is_running; do
		kill -STOP "$vmm" 2>/dev/null && stops=$((stops + 1))
		sleep 0.01
		kill -CONT "$vmm" 2>/dev/null
		sleep 0.02
	done
	end_guest
	note "stopped $stops times"
	no_stale "SIGSTOP and SIGCONT" $((16 * rounds))
}

# The lazy engine's third control: without the guest's reset, INIT leaves a vCPU armed for good.
check_reset_is_needed() {
	guest 3 'remap rounds=64 kexec no_reset'
	check_between "$label: kexec without a reset loses flushes" "$(said stale_halted)" 1 64
}

# check_large CPUS ROUNDS
check_large() {
	guest "$1" "remap rounds=$2 writers=2 spinners=0"
	no_stale "$1 vCPUs" $((2 * $1 * $2))
}

check_idle() {
	guest 8 'idle flushes=500 ipis=20' --guest-counters
	check_equal "$label: through 500 flushes, 7 idle vCPUs halt once each and never wake" \
		"$status $(statistic .flush.flushes) $(said halt_exits) $(said wakeups)" "0 500 7 0"
	# Up to 140: a vCPU that is interrupted just before its HLT does not halt.
	check_between "$label: control: 20 IPIs to each of those vCPUs raise KVM's count of halts" \
		"$(said halt_exits_with_ipis)" 20 140
}

check_malformed() {
	guest 2 malformed
	check_equal "$label: each bad batch gets the status that names its fault" \
		"$(grep '=' <<<"$output" | sed 1d | xargs)" \
		"version=2 reserved=3 op_count=4 absent_vcpu=6 op_type=5 wrapping_range=7 unaligned_extent=8 extent_not_ram=9 stop_op=1 unaligned_batch=14 batch_not_ram=14 batch_at_top=14 good=1 finished=1"
	check_equal "$label: no refused batch is flushed" \
		"$(statistic '.flush | "\(.hypercalls) \(.refused) \(.flushes)"')" "12 11 1"
}

# check_hostile CALLS
check_hostile() {
	local start

	guest 2 "rewrite calls=$1"
	check_equal "$label: a batch that is rewritten during the call is served or refused" \
		"$status $(said other_statuses)" "0 0"

	start_guest 8 storm
	while vmm_is_running && ! grep -q '^storming=8' "$scratch/output"; do
		sleep 0.05
	done
	start=${EPOCHREALTIME//[.,]/}
	kill -TERM "$vmm"
	end_guest
	note "SIGTERM took $(((${EPOCHREALTIME//[.,]/} - start) / 1000)) ms"
	check_equal "$label: SIGTERM ends a guest that calls without pause" \
		"$status $(said storming)" "143 8"
}
