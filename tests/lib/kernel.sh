# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# In a guest: what its kernel does without the driver. Tests branch on this, and never on a version.

# kernel_has FUNCTION, of those that tell kernels apart. Reading all symbols takes a while.
kernel_has() {
	[ -e /tmp/telling-symbols ] ||
		grep -E ' (hugetlb_vmemmap_optimize_folios|__prep_compound_gigantic_page)$' \
			/proc/kallsyms >/tmp/telling-symbols
	grep -q " $1\$" /tmp/telling-symbols
}

# kernel_does TRAIT
kernel_does() {
	case $1 in
	# The last two show no sign of their own, and are older than the first.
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
	# Its idle code lies among the code that is never instrumented, and so is sorted before its end.
	idle_in_noinstr)
		[ "$(grep -Eom 1 ' __(cpuidle_text_start|noinstr_text_end)$' /proc/kallsyms)" = ' __cpuidle_text_start' ]
		;;
	count_vmemmap) grep -q '^nr_memmap_pages ' /proc/vmstat ;;
	# Tails alias their own head, which takes a static key. It needs the audit module.
	alias_heads) grep -q '^key_references ' /proc/vmemmap_audit ;;
	*) echo "no such trait: $1" >&2 && kill $$ ;;
	esac
}

# if_kernel_does TRAIT YES NO: prints one of the two.
if_kernel_does() {
	if kernel_does "$1"; then echo "$2"; else echo "$3"; fi
}
