# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# For transport.sh: a flush that the kernel may follow by freeing a page table still waits for
# every CPU that has interrupts off.

# spinner PARAMETER...: what became of the spinning CPU.
spinner() {
	must insmod "$MODULES/spinner.ko" "$@" && cat /sys/module/spinner/parameters/outcome &&
		must rmmod spinner
}

check_flushes_wait() {
	set_switch route all
	check_equal "route=all waits for a CPU that has interrupts off" "$(spinner)" "waited for"
	check_equal "and for one that wakes just before the hypercall" "$(spinner late=1)" "waited for"
	# The spin ends as soon as it is overtaken, so its patience can be long.
	check_equal "control: a bare hypercall, as for the vmemmap, overtakes both" \
		"$(spinner as_hvo=1 patience_ms=15000) $(spinner as_hvo=1 late=1 patience_ms=15000)" \
		"overtaken overtaken"
	set_switch route hugetlb
}
