# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# In a guest: what its kernel does without the driver. Tests branch on this, and never on a version.

# kernel_has FUNCTION: for the two functions below alone. Reading all symbols is slow, so the answer is kept.
kernel_has() {
	[ -e /tmp/telling-symbols ] ||
		grep -E ' (hugetlb_vmemmap_optimize_folios|__prep_compound_gigantic_page)$' \
			/proc/kallsyms >/tmp/telling-symbols
	grep -q " $1\$" /tmp/telling-symbols
}

# kernel_does TRAIT
kernel_does() {
	case $1 in
	# No symbol tells of the last two traits, but a kernel that batches resizes has them both.
	batch_resizes | restore_from_any_node | migrate_for_long_pins)
		kernel_has hugetlb_vmemmap_optimize_folios
		;;
	free_gigantic_whole) ! kernel_has __prep_compound_gigantic_page ;;
	overcommit_gigantic)
		kernel_limit=/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_overcommit_hugepages
		read -r kernel_pages <$kernel_limit && { echo "$kernel_pages" >$kernel_limit; } 2>/dev/null
		;;
	# Ask this only while nothing uses ftrace.
	switch_ftrace_off)
		{ echo 0 >/proc/sys/kernel/ftrace_enabled; } 2>/dev/null &&
			echo 1 >/proc/sys/kernel/ftrace_enabled
		;;
	# The idle code lies within the code that is never instrumented, so it starts before that ends.
	idle_in_noinstr)
		[ "$(grep -Eom 1 ' __(cpuidle_text_start|noinstr_text_end)$' /proc/kallsyms)" = ' __cpuidle_text_start' ]
		;;
	run_in_real_time) uname -v | grep -qw PREEMPT_RT ;;
	count_vmemmap) grep -q '^nr_memmap_pages ' /proc/vmstat ;;
	# Tails that alias their own head come with a static key. Load the audit module before asking.
	alias_heads) grep -q '^key_references ' /proc/vmemmap_audit ;;
	wait_for_rcu_to_remap) kernel_does batch_resizes && kernel_does alias_heads ;;
	*) echo "no such trait: $1" >&2 && kill $$ ;;
	esac
}

# if_kernel_does TRAIT YES NO: prints one of the two.
if_kernel_does() {
	if kernel_does "$1"; then echo "$2"; else echo "$3"; fi
}
