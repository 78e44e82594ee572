# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2016,SC2154
# Part of main.sh: streams, statuses, signals, lost events, and kernels that cannot be traced.

odd=$(printf 'a"\033[2J\n\377\303\251')
echo input | pvflush profile --json p.json -- \
	sh -c 'cat; echo complaint >&2; provoke running 300 "$1"; exit 7' sh "$odd" >out 2>err
check_equal "profile exits with the command's status" $? 7
check_equal "the command gets stdin, and has stdout to itself" "$(cat out)" input
check_equal "the command's stderr comes before the profile" "$(head -n 1 err)" complaint
holds "a process's name stays text in JSON" 'sent("user TLB flush"; "a\"\\x1b[2J\\x0a\\xffé").pid > 0'
check_equal "a process's name sends no escape or invalid byte to a terminal" "$(tr -cd '\033\377' <err | wc -c)" 0
holds "flushes of running threads are beyond help" \
	'.verdict == "beyond help" and (cause("user TLB flush").advice | test("^nothing"))'

pvflush profile --entries 1 --json - -- sh -c 'echo noise; provoke running 300 many' >p.json 2>err
holds "a full table loses events, and gives no verdict" \
	'.lost_events >= 150 and .accounted < 0.5 and .verdict == "unknown"'
check_match "the text reports lost events, and names --entries" "$(cat err)" '^Lost events: .*--entries'

check_fails "a missing command gives status 127" 127 'cannot run nonesuch' pvflush profile -- nonesuch
check_fails "without privilege, the error says to be root" 125 'run this as root' unshare -U pvflush profile -- touch ran
check_fails "without BTF, the error names the kernel option" 125 'CONFIG_DEBUG_INFO_BTF' \
	unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && pvflush profile -- touch ran'
if ! grep -q btf_trace_ipi_send_cpu /sys/kernel/btf/vmlinux; then
	echo 0 >/proc/sys/kernel/ftrace_enabled
	check_fails "without ftrace, the error names its sysctl" 125 'ftrace_enabled=1' pvflush profile -- touch ran
	echo 1 >/proc/sys/kernel/ftrace_enabled
fi
echo 0 >/proc/sys/net/core/bpf_jit_enable
check_fails "without the BPF compiler, the error names its sysctl" 125 '^pvflush: .*bpf_jit_enable=1' pvflush profile -- touch ran
echo 1 >/proc/sys/net/core/bpf_jit_enable
check "the command is not run when the kernel cannot be traced" test ! -e ran

start_around_sleep() {
	rm -f child p.json
	pvflush profile --json p.json -- sh -c 'echo $$ >child; exec sleep 600' >/dev/null 2>&1 &
	wait_until 120 test -s child
}

check "a profile gets under way" start_around_sleep
text=$(pvflush profile --seconds 0.2 --json second.json)
check_match "a second profile can run beside the first" "$text" 'pvflush.* IPIs? in [0-9.]+ s'
check "a profile counts none of its own set-up" \
	jq -e '(.interrupted | not) and all(.causes[]; .name != "text patching")' second.json
kill -TERM $!
wait $!
check_equal "SIGTERM ends the profile" $? 143
check "SIGTERM to the profile ends its command too" test ! -e "/proc/$(cat child)"
holds "the profile so far is kept, and marked" '.interrupted and .ipis > 0'

check "a profile gets under way, to be killed" start_around_sleep
check "a running profile has BPF programs in the kernel" test "$(provoke programs)" -gt 0
kill -KILL $!
wait $!
check "SIGKILL leaves no BPF program, though the command runs on" wait_until 60 no_programs
kill "$(cat child)"
