# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# The audit accepts a 1 GiB page as the kernel has left it at boot, but no other writable tail. The
# guest has reserved one such page, with HVO.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh

audit() {
	head -n 1 /proc/vmemmap_audit
}

# audit_with_writable_tail INDEX
audit_with_writable_tail() {
	must insmod "$MODULES/unprotect.ko" pfn=$(($(audit_value first_pfn) + $1))
	audit
	must rmmod unprotect
}

boot_pfn=$(audit_value first_pfn)
check_equal "the audit accepts a page from boot" "$(audit)" "optimized=1 plain=0 errors=0"
# Other kernels map all their tails writable.
kernel_does alias_heads || { finish_cleanly && exit; }

check_equal "the audit finds a writable tail among those that boot protects" \
	"$(audit_with_writable_tail 4095)" "optimized=1 plain=0 errors=1"

write $gigantic/nr_hugepages 0
write $gigantic/nr_hugepages 1
check_equal "a new page takes the place of the page from boot" "$(audit_value first_pfn) $(audit)" \
	"$boot_pfn optimized=1 plain=0 errors=0"
check_equal "the audit finds a writable last tail of the new page" \
	"$(audit_with_writable_tail 262143)" "optimized=1 plain=0 errors=1"
finish_cleanly
