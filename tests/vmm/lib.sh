# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Functions for tests that look at a VM while it runs. Such tests wait by reading the VM's output,
# since polling would take the lab's one CPU from the guest.

# The host's /tmp, as the lab sees it, cannot hold a named pipe.
[ -z "${PVFLUSH_IN_LAB:-}" ] || export TMPDIR=/dev/shm

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

bare_guest=$build/tests/vmm/bare.elf

# bare STEPS [OPTION...]: runs the bare-metal guest.
bare() {
	pvflush-vmm --kernel "$bare_guest" --memory 16M --timeout 300 --append "$@" </dev/null
}

# start COMMAND...: in the background as $vm. We write its input to descriptor $to_vm, and read its
# output from $from_vm. Its messages go to $scratch/messages.
start() {
	rm -f "$scratch/in" "$scratch/out"
	mkfifo "$scratch/in" "$scratch/out"
	env --default-signal "$@" <"$scratch/in" >"$scratch/out" 2>"$scratch/messages" &
	vm=$!
	exec {to_vm}>"$scratch/in" {from_vm}<"$scratch/out"
}

# start_bare STEPS [OPTION...]: returns once the guest runs.
start_bare() {
	start pvflush-vmm --kernel "$bare_guest" --memory 16M --timeout 300 --append "say ready;$1" \
		"${@:2}"
	read_facts
}

# Reads NAME=VALUE lines into the array $fact, up to the line "ready".
read_facts() {
	local line
	declare -gA fact=()
	while read -r -u "$from_vm" line; do
		[ "$line" != ready ] || return 0
		# shellcheck disable=SC2034 # For the caller.
		fact[${line%%=*}]=${line#*=}
	done
	note "$(<"$scratch/messages")"
	bail_out "The guest ended early."
}

# Waits for $vm, without reading its output, and sets $status and $messages.
# shellcheck disable=SC2034 # For the caller.
await() {
	exec {to_vm}>&-
	wait "$vm" 2>/dev/null
	status=$?
	exec {from_vm}<&-
	messages=$(<"$scratch/messages")
}

# children PROCESS
children() {
	cat "/proc/$1/task/$1/children"
}

# The process of the VMM that "pvflush run" has started as $vm.
vmm_process() {
	children "$vm" | tr -d ' '
}

# private_kib PROCESS: the process's private memory, less the guest's RAM, which is marked "do not copy".
private_kib() {
	awk '/^Private_(Clean|Dirty):/ { mapping += $2 }
		/^VmFlags:/ { if (!/ dc /) sum += mapping; mapping = 0 }
		END { print sum }' "/proc/$1/smaps"
}

# has_ended PROCESS
has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
